"""Shrinks a pretrained encoder: to 8 bits, then to fewer and without the tokens least likely to occur, then to fewer
layers under a new head.

Running it takes long, so unlike the other networks it is sized first and judged once.
"""

import functools
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import tensorflow as tf

from ....config import progress
from ....config.sections.classifier import ClassifierSettings
from ....transforms.pretrained.tokenizer import ENCODER_IDS
from ... import devices
from ...encoders.architecture import Architecture
from ...encoders.encoding import ENCODING, encode, encoding_width
from ...encoders.transformer import Transformer
from ...encoders.weights import TOKENS, Weights
from ..network import EncoderPredictor, Predictor
from ..networks.parts.encoder_heads import HIDDEN_UNITS
from ..networks.parts.encoder_networks import FineTunedNetwork, FrozenEncoderNetwork
from ..selection.fit_calibration import SUBSPACE_ROWS, EncoderView
from ..selection.off_topic import MOST_DIRECTIONS, Subspace
from ..selection.with_encoder import frozen_candidate
from ..training.rows import ID_LISTS_SPEC, LabelledRows, ValueLists
from ..training.trainer import NetworkTrainer
from .ladder import SmallNetwork, first_that
from .rounding import RoundedMatrix, RoundedWeights, matrices_among, typical_size, unpacker_of

EncoderNetwork = FrozenEncoderNetwork | FineTunedNetwork

# Steps are in units of a weight's typical size.
STEPS = np.geomspace(2**-10, 0.3, 50)
"""The last leaves a layer about 3.8 bits. Below that, dropping layers costs no more."""
HEAD_STEP, HEAD_BYTES_PER_WEIGHT = 0.05, 0.85
COMMON_TOKEN_SHARE = 1e-4
"""A token that is rarer than this has a longer step than the layers."""
LONGEST_TOKEN_STEP = 2.5
"""With a longer one, a token is dropped: it gets the mean of all the vectors."""
COMMON_IDS = 2000
"""A vocabulary is roughly in the order of frequency. Past so many ids, uses are taken to fall in proportion."""
LEAST_LAYERS = 2
MOST_ROWS_FOR_A_NEW_HEAD = 30_000
ROWS_AT_A_TIME = 512


@dataclass(frozen=True)
class SmallEncoder:
    """A shrunken encoder, with what the judged one makes of the validation rows."""

    network: SmallNetwork
    logits: np.ndarray
    """[rows, labels]."""
    view: EncoderView
    exported_subspace: Subspace | None
    has_fewer_layers: bool


class EncoderShrinker:
    """Like a `Ladder`, it has the network as it was judged and as it is exported, each with its subspace."""

    def __init__(
        self,
        trainer: NetworkTrainer,
        settings: ClassifierSettings,
        judged: tuple[EncoderNetwork, Subspace | None],
        exported: tuple[EncoderNetwork, Subspace | None],
        rows: int,
    ) -> None:
        """`rows` is the number of validation rows that judge it."""
        assert trainer.builder.encoder
        self._trainer, self._data, self._task = trainer, trainer.builder.encoder, trainer.builder.task
        self._head_settings = frozen_candidate(self._data, settings).settings
        self._judged, self._exported, self._validation = judged, exported, self._data.validation.first(rows)
        self._architecture = self._data.stored.record.architecture
        self._weights = self._weights_of(exported[0])
        self._token_factors = _token_factors(self._data.training_rows, len(self._weights[TOKENS]))
        self._size_of = functools.cache(lambda name, rung: self._rounded(name, self._weights[name], rung).size)

    def within(self, room: int) -> SmallEncoder | None:
        """With as many layers as fit in so many bytes, and then with steps as short as fit. None if too few do."""
        coarsest = len(STEPS) - 1
        for layers in range(self._architecture.layers, self.least_layers - 1, -1):
            if self._size(layers, coarsest) <= room:
                break
        else:
            return None
        return self.shrunk(layers, first_that(lambda rung: self._size(layers, rung) <= room, 0, coarsest))

    def least_bytes(self) -> int:
        """The room that `within` needs, with a little to spare for what fine-tuning may change."""
        return int(1.03 * self._size(self.least_layers, len(STEPS) - 1))

    def shrunk(self, layers: int | None = None, rung: int = len(STEPS) - 1) -> SmallEncoder:
        """By default with all its layers, and the longest steps."""
        architecture = self._architecture.model_copy(update={"layers": layers or self._architecture.layers})
        (judged, subspace), (exported, exported_subspace) = self._judged, self._exported
        is_shallower = architecture != self._architecture
        is_tuned_twice = isinstance(judged, FineTunedNetwork) and exported is not judged
        weights = self._all_rounded(self._weights_of(judged) if is_tuned_twice else self._weights, architecture, rung)

        run = _Runner(architecture, weights)
        encodings = run.encodings(self._validation)
        if is_shallower:  # its encodings are of other layers, which the old head cannot read
            judged, subspace = self._new_head(run, f"encoder-{architecture.layers}-layers-{rung}")
            exported, exported_subspace = judged, subspace
        elif is_tuned_twice:
            weights = self._all_rounded(self._weights, architecture, rung)

        judged_head = _rounded_head(judged)
        judged_head.assign()
        logits = np.asarray(self._task.per_label(judged.logits_of(tf.constant(encodings))))
        head = judged_head if exported is judged else _rounded_head(exported)
        network = self._small_network(architecture, weights, exported, head)
        view = EncoderView(_rounded_subspace(subspace), encodings)
        return SmallEncoder(network, logits, view, exported_subspace, is_shallower)

    @property
    def least_layers(self) -> int:
        return min(LEAST_LAYERS, self._architecture.layers)

    def _weights_of(self, network: EncoderNetwork) -> Weights:
        weights = network.encoder_values()
        return weights | {"positions": weights["positions"][: self._data.settings.max_length]}

    def _size(self, layers: int, rung: int) -> int:
        """In bytes, with enough for any head and subspace."""
        own = _of_first_layers(self._weights, layers)
        body = sum(self._size_of(name, rung) if values.ndim > 1 else values.nbytes for name, values in own.items())
        width, outputs = encoding_width(self._architecture), self._task.outputs
        has_cosine_head = isinstance(self._exported[0], FineTunedNetwork) and layers == self._architecture.layers
        head_weights = width * outputs if has_cosine_head else (width + outputs) * HIDDEN_UNITS
        return body + int(HEAD_BYTES_PER_WEIGHT * head_weights) + self._subspace_bytes

    @property
    def _subspace_bytes(self) -> int:
        width = encoding_width(self._architecture)
        return width * min(width // 3, MOST_DIRECTIONS)

    def _rounded(self, name: str, values: np.ndarray, rung: int) -> RoundedMatrix:
        if name != TOKENS:
            return RoundedMatrix.of(values, STEPS[rung] * typical_size(values))
        steps, centre = STEPS[rung] * self._token_factors, values.mean(axis=0)
        spread = np.sqrt(max(typical_size(values) ** 2 - typical_size(centre) ** 2, 1e-12))
        return RoundedMatrix.of(values, np.where(steps > LONGEST_TOKEN_STEP, np.inf, steps * spread), centre)

    def _all_rounded(self, weights: Weights, architecture: Architecture, rung: int) -> "_RoundedEncoder":
        own = _of_first_layers(weights, architecture.layers)
        matrices = {name: self._rounded(name, values, rung) for name, values in own.items() if values.ndim > 1}
        return _RoundedEncoder(matrices, {name: values for name, values in own.items() if values.ndim == 1})

    def _new_head(self, run: "_Runner", name: str) -> tuple[EncoderNetwork, Subspace | None]:
        rows = self._data.train.first(MOST_ROWS_FOR_A_NEW_HEAD) + self._data.names
        table, encodings = pa.concat_tables(rows.pools()), run.encodings(rows)
        offsets = np.arange(len(table) + 1, dtype=np.int32) * encodings.shape[1]
        table = table.append_column(ENCODING, pa.ListArray.from_arrays(offsets, encodings.ravel()))
        saved = self._trainer.train(name, self._head_settings, LabelledRows(lambda _: [table], rows.labels))
        network = self._trainer.builder.load(saved)
        assert isinstance(network, FrozenEncoderNetwork)
        return network, Subspace.around(encodings[:SUBSPACE_ROWS])

    def _small_network(
        self, architecture: Architecture, weights: "_RoundedEncoder", network: EncoderNetwork, head: RoundedWeights
    ) -> SmallNetwork:
        def for_export() -> tuple[Predictor, list[object]]:
            unpacker = unpacker_of(list(weights.matrices.values()))
            vectors = {name: tf.Variable(values, trainable=False) for name, values in weights.vectors.items()}
            matrices = dict(zip(weights.matrices, unpacker.unpacked, strict=True))
            transformer = Transformer(architecture, matrices | vectors)
            logits_of, of_head = head.for_export(network.logits_of)
            predictor = EncoderPredictor(lambda ids: encode(transformer, ids), logits_of)
            return predictor, [unpacker, *vectors.values(), *of_head]

        tokens = weights.matrices[TOKENS].codes
        in_layers = [matrix for name, matrix in weights.matrices.items() if name != TOKENS]
        bits = 8 * sum(matrix.size for matrix in in_layers) / sum(matrix.codes.size for matrix in in_layers)
        summary = (
            f"keeps {architecture.layers} of its {self._architecture.layers} layers, at {bits:.1f} bits a weight, "
            f"and {tokens.any(axis=1).sum():,} of its {len(tokens):,} token vectors"
        )
        return SmallNetwork(weights.size + head.size + self._subspace_bytes, summary, for_export)


@dataclass(frozen=True)
class _RoundedEncoder:
    matrices: dict[str, RoundedMatrix]
    vectors: Weights
    """Biases and scales, which stay as they are."""

    @property
    def size(self) -> int:
        return sum(own.size for own in self.matrices.values()) + sum(own.nbytes for own in self.vectors.values())


class _Runner:
    """Encodes rows with rounded weights."""

    def __init__(self, architecture: Architecture, weights: _RoundedEncoder) -> None:
        values = {name: matrix.values() for name, matrix in weights.matrices.items()} | weights.vectors
        transformer = Transformer.frozen(architecture, values, devices.fastest_dtype())
        self._encode = tf.function(lambda ids: encode(transformer, ids.ragged()), [ID_LISTS_SPEC], autograph=False)

    def encodings(self, rows: LabelledRows) -> np.ndarray:
        """[rows, width]."""
        ids, parts = pa.concat_tables(rows.pools([ENCODER_IDS]))[ENCODER_IDS], []
        for start in range(0, len(ids), ROWS_AT_A_TIME):
            progress.advance(1, f"shrinking the encoder: {start:,} of {len(ids):,} texts")
            parts.append(self._encode(ValueLists.of(ids[start : start + ROWS_AT_A_TIME])))
        return np.concatenate(parts)


def packed_subspace(subspace: Subspace) -> tuple[Subspace, object]:
    """The subspace with its basis in 8 bits, for an export, and the unpacker that the export must hold."""
    unpacker = unpacker_of([RoundedMatrix.of(subspace.basis, 0)])
    return replace(subspace, basis=unpacker.unpacked[0]), unpacker


def _rounded_subspace(subspace: Subspace | None) -> Subspace | None:
    """The same, to compute with here."""
    return subspace and replace(subspace, basis=RoundedMatrix.of(subspace.basis, 0).values())


def _rounded_head(network: EncoderNetwork) -> RoundedWeights:
    values = matrices_among(network.head_weights)
    matrices = {place: RoundedMatrix.of(own, HEAD_STEP * typical_size(own)) for place, own in values.items()}
    return RoundedWeights(network.head_weights, matrices)


def _of_first_layers(weights: Weights, layers: int) -> Weights:
    """Those of the embeddings and of the lowest layers."""
    return {name: own for name, own in weights.items() if not name[0].isdigit() or int(name.split(".")[0]) < layers}


def _token_factors(rows: LabelledRows, tokens: int) -> np.ndarray:
    """[tokens]: how many times the layers' step each may have, by how likely a new text is to hold it."""
    counts = np.zeros(tokens)
    for pool in rows.pools([ENCODER_IDS]):
        counts += np.bincount(ValueLists.of(pool[ENCODER_IDS]).values, minlength=tokens)
    prior = 1 / (np.arange(tokens) + COMMON_IDS)
    # By Good and Turing, the tokens that these rows lack will occur about as often as those that they hold once.
    expected = counts + prior / prior.sum() * max(np.sum(counts == 1), 1)
    return np.sqrt(COMMON_TOKEN_SHARE * expected.sum() / expected).clip(min=1)
