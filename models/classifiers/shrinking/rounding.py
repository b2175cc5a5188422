"""Weights as whole multiples of a step, in at most 8 bits. The longer the step, the fewer bits they compress to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ParamSpec, Self, TypeVar

import keras
import numpy as np
import tensorflow as tf

from ...word2vec.export.variables import later
from .packing import Unpacker, pack_bytes, unpack_bytes

LARGEST_CODE = 127
PER_OCTAVE, EXPONENT_OF_ONE = 4, 160
"""A step is stored in one byte, as its exponent on a scale of quarter octaves."""
LEAST_ROUNDED = 512
"""A weight with fewer numbers is left as it is, as the ops that unpack it would be larger."""

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def exponents_of(values: np.ndarray, grain: int = 1, at_least: np.ndarray | float = 0) -> np.ndarray:
    """The uint8 exponent nearest to each positive value, among the multiples of `grain` that reach `at_least`."""

    def exact(numbers: np.ndarray | float) -> np.ndarray:
        return (np.log2(np.maximum(numbers, 1e-30)) * PER_OCTAVE + EXPONENT_OF_ONE) / grain

    return np.clip(np.maximum(np.rint(exact(values)), np.ceil(exact(at_least))) * grain, 0, 255).astype(np.uint8)


def powers_of(exponents: np.ndarray) -> np.ndarray:
    """The float32 values that exponents stand for."""
    return np.exp2((exponents.astype(np.float32) - EXPONENT_OF_ONE) / PER_OCTAVE)


def unpack_powers(packed: tf.Tensor) -> tf.Tensor:
    """`powers_of` for packed exponents, in a graph."""
    return 2.0 ** ((tf.cast(unpack_bytes(packed), tf.float32) - EXPONENT_OF_ONE) / PER_OCTAVE)


def typical_size(values: np.ndarray) -> float:
    """Their root mean square, which is the unit of a weight's steps."""
    return float(np.linalg.norm(values.ravel()) / np.sqrt(values.size))


@dataclass(frozen=True)
class RoundedMatrix:
    """Stands for `centre + codes * steps`, with a step for each row."""

    codes: np.ndarray
    """int8 [rows, width]."""
    exponents: np.ndarray
    """[rows]: those of the steps."""
    centre: np.ndarray | float
    """[width], or 0."""

    @classmethod
    def of(cls, values: np.ndarray, steps: np.ndarray | float, centre: np.ndarray | float = 0.0) -> Self:
        """Round values [..., width] by a step for each row, or by the least that fits that row into 8 bits.

        A row with an infinite step is dropped: it becomes the centre.
        """
        matrix = values.reshape(-1, values.shape[-1])
        codes, exponents = np.zeros(matrix.shape, np.int8), np.zeros(len(matrix), np.uint8)
        row_steps = np.broadcast_to(steps, len(matrix))
        kept = np.flatnonzero(np.isfinite(row_steps))
        rows = matrix[kept] - centre
        exponents[kept] = exponents_of(row_steps[kept], at_least=np.abs(rows).max(axis=1) / LARGEST_CODE)
        rows /= powers_of(exponents[kept])[:, None]
        codes[kept] = np.rint(rows, out=rows)
        return cls(codes, exponents, centre)

    def values(self) -> np.ndarray:
        """float32 [rows, width], as the export has them."""
        return self.codes * powers_of(self.exponents)[:, None] + self.centre

    @cached_property
    def streams(self) -> tuple[bytes, bytes]:
        return pack_bytes(self.codes), pack_bytes(self.exponents)

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(map(len, self.streams))


def unpacker_of(matrices: Sequence[RoundedMatrix]) -> Unpacker:
    """An unpacker whose variables are these matrices in float32."""
    variables = [later([None, matrix.codes.shape[1]]) for matrix in matrices]

    def fill(streams: list[tf.Tensor]) -> None:
        for variable, matrix, codes, steps in zip(variables, matrices, streams[::2], streams[1::2], strict=True):
            multiples = tf.cast(tf.reshape(unpack_bytes(codes, tf.int8), matrix.codes.shape), tf.float32)
            variable.assign(multiples * unpack_powers(steps)[:, None] + matrix.centre)

    return Unpacker([stream for matrix in matrices for stream in matrix.streams], variables, fill)


def matrices_among(weights: Sequence[keras.Variable]) -> dict[int, np.ndarray]:
    """The values of the Keras weights that are worth rounding, by their place in the list."""
    return {
        place: weight.numpy()
        for place, weight in enumerate(weights)
        if weight.dtype == "float32" and weight.ndim > 1 and np.prod(weight.shape) >= LEAST_ROUNDED
    }


@dataclass(frozen=True)
class RoundedWeights:
    """A Keras model's weights, with rounded matrices to stand in for the large ones."""

    weights: Sequence[keras.Variable]
    matrices: Mapping[int, RoundedMatrix]
    """By their place in `weights`."""

    @property
    def size(self) -> int:
        """In bytes."""
        unrounded = sum(int(np.prod(weight.shape)) * tf.as_dtype(weight.dtype).size for weight in self._others)
        return unrounded + sum(matrix.size for matrix in self.matrices.values())

    def assign(self) -> None:
        """Give the model the rounded values, to see what it then answers."""
        for place, matrix in self.matrices.items():
            self.weights[place].assign(matrix.values().reshape(self.weights[place].shape))

    def for_export(self, function: Callable[Arguments, Result]) -> tuple[Callable[Arguments, Result], list[object]]:
        """A function that calls the model, made to read the unpacked weights, and all that it reads."""
        unrounded = [weight.value for weight in self._others]
        if not self.matrices:
            return function, unrounded
        unpacker = unpacker_of(list(self.matrices.values()))

        def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            pairs = zip((self.weights[place] for place in self.matrices), unpacker.unpacked, strict=True)
            with keras.StatelessScope([(weight, tf.reshape(unpacked, weight.shape)) for weight, unpacked in pairs]):
                return function(*arguments, **keywords)

        return call, [unpacker, *unrounded]

    @property
    def _others(self) -> list[keras.Variable]:
        return [weight for place, weight in enumerate(self.weights) if place not in self.matrices]
