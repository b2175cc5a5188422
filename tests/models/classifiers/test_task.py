import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from textmill.config.sections.classifier import ClassifierSettings
from textmill.models.classifiers.task import Task


@pytest.mark.parametrize("hinge", [False, True])
@pytest.mark.parametrize("multi_label", [False, True])
@settings(max_examples=10)
@given(logits=arrays(np.float32, 3, elements=st.floats(-5, 5, width=32)), share=st.floats(0, 1, width=32))
def test_the_loss_on_a_soft_target_is_the_mix_of_those_on_hard_ones(hinge, multi_label, logits, share):
    task = Task.of({"a": 5, "b": 1, "c": 2}, multi_label, ClassifierSettings(class_weights="balanced"))
    targets = np.float32([[1, 0, 0], [0, 1, 0], [share, 1 - share, 0]])
    first, second, soft = task.losses(np.tile(logits, (3, 1)), targets, hinge).numpy()
    assert soft == pytest.approx(share * first + (1 - share) * second, abs=1e-4)


@pytest.mark.parametrize(("hinge", "loss"), [(False, np.log(np.exp([2, 0.5, -1]).sum()) - 0.5), (True, 4 + 0.125)])
def test_the_loss_on_a_hard_target(hinge, loss):
    task = Task.of(dict.fromkeys("abc", 1), False, ClassifierSettings())
    assert float(task.losses(np.float32([[2, 0.5, -1]]), np.float32([[0, 1, 0]]), hinge)[0]) == pytest.approx(loss)
