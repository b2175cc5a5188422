import numpy as np
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from textmill.config.sections.export import ExportSettings
from textmill.models.classifiers.shrinking.packing import GAP_MASK, pack_rising, unpack_rising
from textmill.models.classifiers.shrinking.rounding import LARGEST_CODE, RoundedMatrix, unpacker_of
from textmill.models.classifiers.shrinking.sizes import in_words, rounded_up

MATRICES = arrays(np.float32, st.tuples(st.integers(1, 5), st.integers(1, 5)), elements=st.floats(-50, 50, width=32))


@given(st.lists(st.integers(0, GAP_MASK), max_size=20))
def test_any_numbers_come_back_and_rising_ones_need_no_mask(numbers):
    assert (unpack_rising(pack_rising(np.array(numbers))).numpy() & GAP_MASK).tolist() == numbers
    far_apart = np.cumsum(numbers, dtype=np.int64)
    assert unpack_rising(pack_rising(far_apart)).numpy().tolist() == far_apart.tolist()


@given(MATRICES, st.floats(0, 2))
def test_a_value_is_off_by_half_a_step_at_most_and_never_overflows(values, step):
    asked_or_needed = np.maximum(step, np.abs(values).max(axis=1, keepdims=True) / LARGEST_CODE)
    errors = np.abs(RoundedMatrix.of(values, step).values() - values)
    assert (errors <= 0.5 * asked_or_needed * 2**0.25 + 1e-6).all()


def test_longer_steps_take_fewer_bytes_and_a_dropped_row_becomes_the_centre_when_loaded(tmp_path):
    values = np.random.default_rng(0).normal(size=(200, 50)).astype(np.float32)
    bits = [8 * RoundedMatrix.of(values, step).size / values.size for step in (0, 0.125, 0.5)]
    np.testing.assert_allclose(bits, [7.7, 5.1, 3.1], atol=0.3)  # a normal distribution's entropy at these steps

    matrix = RoundedMatrix.of(values, np.where(np.arange(200) < 150, 0.1, np.inf), centre=values[0])
    tf.saved_model.save(unpacker_of([matrix]), str(tmp_path))
    (loaded,) = tf.saved_model.load(str(tmp_path)).unpacked
    np.testing.assert_allclose(loaded[:150], values[:150], atol=0.06)
    np.testing.assert_array_equal(loaded[150:], np.tile(values[0], (50, 1)))


@given(st.integers(1, 10**11))
def test_a_least_size_reads_back_as_no_less(size):
    least = rounded_up(size)
    assert size <= ExportSettings(max_size=in_words(least)).max_size + 1 <= 1.1 * size + 1
    assert abs(ExportSettings(max_size=in_words(least)).max_size - least) <= 1
