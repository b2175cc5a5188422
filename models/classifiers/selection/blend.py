"""Joins several networks' logits into one set of calibrated scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

PRIOR_STRENGTH = 4.0
"""How firmly a blend keeps to its prior shares, which matters only with few validation rows."""
PRIOR_POWER = 3
"""A network with twice another's loss starts with an eighth of its share. Equal shares would cost a point or two."""

LEAST_WEIGHT = 0.01


@dataclass(frozen=True)
class Blend:
    """Scores are the softmax, or for multi-label data the sigmoid, of a weighted sum of logits.

    With one network this is temperature scaling.
    """

    weights: np.ndarray
    """[networks]."""
    bias: np.ndarray
    """[labels]; zero unless the data is multi-label."""
    shares: np.ndarray
    """[networks]: each one's part in the sum, allowing for the size of its logits."""
    multi_label: bool
    loss: float
    """For each row that it was fitted on."""

    @classmethod
    def fit(
        cls, logits: np.ndarray, truth: np.ndarray, multi_label: bool, own_losses: np.ndarray | None = None
    ) -> Self:
        """The blend with the least cross-entropy, from logits [networks, rows, labels] and truth [rows, labels].

        A caller that fits many blends may give each network's loss alone, which is then not worked out again.
        """
        networks, rows, labels = logits.shape
        # On one scale, equal weights mean equal shares.
        spreads = logits.std(axis=1 if multi_label else 2).mean(axis=1) + 1e-6  # [networks]
        scaled = (logits / spreads[:, None, None]).astype(float)
        # Platt's softened targets keep the weights finite when every row is right.
        targets = (truth * rows + (0.5 if multi_label else 1) / labels) / (rows + 1)
        prior_shares = np.ones(1)
        if networks > 1:
            if own_losses is None:
                own_losses = np.array([cls.fit(own[None], truth, multi_label).loss for own in logits])
            merits = own_losses**-PRIOR_POWER
            prior_shares = merits / merits.sum()

        def unpack(parameters: np.ndarray) -> list[np.ndarray]:
            """The networks' weights, a bias that all labels share, and each label's own."""
            return np.split(parameters, [networks, networks + 1])

        def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            weights, shared_bias, own_biases = unpack(parameters)
            blended = np.tensordot(weights, scaled, 1) + (shared_bias + own_biases) * multi_label  # [rows, labels]
            losses, by_logit = _cross_entropy(blended, targets, multi_label)
            departure = weights - weights.sum() * prior_shares  # [networks]
            penalty = PRIOR_STRENGTH * departure @ departure + own_biases @ own_biases / 2
            by_weight = np.tensordot(scaled, by_logit, 2) + 2 * PRIOR_STRENGTH * (departure - departure @ prior_shares)
            by_label = by_logit.sum(axis=0) * multi_label
            return losses.sum() + penalty, np.concatenate([by_weight, [by_label.sum()], by_label + own_biases])

        start = np.append(prior_shares, np.zeros(1 + labels))
        bounds = [(LEAST_WEIGHT, None)] * networks + [(None, None)] * (1 + labels)
        found = optimize.minimize(loss_and_gradient, start, jac=True, bounds=bounds)
        weights, shared_bias, own_biases = unpack(found.x)
        return cls(
            weights=(weights / spreads).astype(np.float32),
            bias=(shared_bias + own_biases).astype(np.float32),
            shares=weights / weights.sum(),
            multi_label=multi_label,
            loss=found.fun / rows,
        )

    def logits(self, logits: np.ndarray) -> np.ndarray:
        """Logits [networks, rows, labels] to one set [rows, labels]."""
        return np.tensordot(self.weights, logits, 1) + self.bias

    def scores(self, logits: np.ndarray) -> np.ndarray:
        """Logits [networks, rows, labels] to scores [rows, labels]."""
        blended = self.logits(logits)
        return special.expit(blended) if self.multi_label else special.softmax(blended, axis=1)

    def row_losses(self, logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """The cross-entropy [rows], from logits [networks, rows, labels] and truth [rows, labels]."""
        return _cross_entropy(self.logits(logits), truth.astype(float), self.multi_label)[0]


def _cross_entropy(logits: np.ndarray, targets: np.ndarray, multi_label: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's loss [rows], and the gradient of their sum by each logit [rows, labels]."""
    if multi_label:
        return (np.logaddexp(0, logits) - targets * logits).sum(axis=1), special.expit(logits) - targets
    shifted = logits - logits.max(axis=1, keepdims=True)
    powers = np.exp(shifted)
    totals, target_sums = powers.sum(axis=1), targets.sum(axis=1)  # [rows]
    losses = np.log(totals) * target_sums - np.einsum("rl,rl->r", targets, shifted)
    return losses, powers * (target_sums / totals)[:, None] - targets
