"""Shares the bytes among a blend's networks, so that its scores stay as near as they can to the full model's.

That needs no labels, so it is less noisy than a validation score, and leaves that score a fair one.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from ..training.rows import LabelledRows
from .ladder import RUNGS_PER_OCTAVE, Ladder, first_that
from .vocabulary import WordFile

STRIDE = RUNGS_PER_OCTAVE // 2

Rungs = Mapping[str, int]
"""A rung for each network that is kept, by its name."""


@dataclass(frozen=True)
class Target:
    """The full model's answers to some validation rows."""

    logits: np.ndarray
    """[rows, labels], blended."""
    multi_label: bool

    @functools.cached_property
    def _weights(self) -> np.ndarray:
        """[rows, labels]: how much an error in each logit changes the scores."""
        if not self.multi_label:
            return special.softmax(self.logits, axis=1)
        return special.expit(self.logits) * special.expit(-self.logits) + 1e-12

    def divergence(self, logits: Sequence[np.ndarray]) -> float:
        """From the best blend of these networks' logits [rows, labels]: the KL divergence of a row, to second order."""
        columns = np.stack([self._scaled(own[: len(self.logits)]) for own in logits], axis=1)
        _, distance = optimize.nnls(columns, self._scaled(self.logits))
        return distance**2 / 2 / len(self.logits)

    def _scaled(self, logits: np.ndarray) -> np.ndarray:
        """A softmax ignores a shift of a row, and for multi-label data the blend makes up for a shift of a label."""
        shifts = np.average(logits, axis=0 if self.multi_label else 1, weights=self._weights, keepdims=True)
        return ((logits - shifts) * np.sqrt(self._weights)).ravel()


class Allotter:
    """Finds rungs for the networks. It remembers what it has tried, so a second, similar question is quick."""

    def __init__(self, ladders: Mapping[str, Ladder], words: WordFile, target: Target, rows: LabelledRows) -> None:
        self._ladders, self._words, self._target = ladders, words, target
        self._logits = functools.cache(lambda name, rung: ladders[name].logits(rung, rows))

    def size(self, rungs: Rungs, least_words: int) -> int:
        """The bytes of the networks and of the vocabulary that they need."""
        words = max([least_words, *(self._ladders[name].words(rung) for name, rung in rungs.items())])
        networks = sum(self._ladders[name].size(rung) + self._ladders[name].graph_bytes for name, rung in rungs.items())
        return networks + self._words.size(words)

    def divergence(self, rungs: Rungs, beside: Sequence[np.ndarray] = ()) -> float:
        """`beside` has the logits of networks that are in the blend in any case."""
        return self._target.divergence([*(self._logits(name, rung) for name, rung in rungs.items()), *beside])

    def best(self, names: Sequence[str], room: int, least_words: int, beside: Sequence[np.ndarray] = ()) -> Rungs:
        """Rungs for as many of these networks as are worth their bytes. It is empty if none fits."""

        def cost(rungs: Rungs) -> float:
            return self.divergence(rungs, beside) if rungs else np.inf

        best = self._for_all(names, room, least_words, beside)
        while len(names) > 1:
            fewer = [[other for other in names if other != name] for name in names]
            options = [(self._for_all(rest, room, least_words, beside), rest) for rest in fewer]
            # If none fits yet, it goes on without the network whose least size is largest.
            rungs, names = min(options, key=lambda option: (cost(option[0]), self._least(option[1])))
            if best and cost(rungs) >= cost(best):
                break
            best = rungs
        return best

    def _least(self, names: Sequence[str]) -> int:
        return sum(self._ladders[name].size(self._ladders[name].rungs - 1) for name in names)

    def _for_all(self, names: Sequence[str], room: int, least_words: int, beside: Sequence[np.ndarray]) -> Rungs:
        """Rungs for all of these networks, or for none."""

        def size(rungs: Rungs) -> int:
            return self.size(rungs, least_words)

        def finest(name: str, others: Rungs, start: int, stop: int) -> int:
            return first_that(lambda rung: size({**others, name: rung}) <= room, start, stop)

        last = {name: self._ladders[name].rungs - 1 for name in names}
        if size(last) > room:
            return {}
        if len(names) == 1:
            return {names[0]: finest(names[0], {}, 0, last[names[0]])}
        # Each starts with all the room. Then the one that loses least for each byte goes down, until they fit together.
        rungs = {name: finest(name, {}, 0, last[name]) // STRIDE * STRIDE for name in names}
        lowered = names[0]
        while size(rungs) > room:
            now, prices = self.divergence(rungs, beside), {}
            moves = {name: rungs | {name: min(rungs[name] + STRIDE, last[name])} for name in names}
            for name, moved in moves.items():
                if moved != rungs:
                    saved = max(size(rungs) - size(moved), 1)
                    prices[name] = max(self.divergence(moved, beside) - now, 0) / saved
            lowered = min(prices, key=prices.__getitem__)
            rungs = moves[lowered]
        for name in sorted(names, key=lambda name: name != lowered):  # the last step down was longer than it had to be
            rungs[name] = finest(name, rungs, max(rungs[name] - STRIDE, 0), rungs[name])
        return rungs
