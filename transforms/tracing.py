"""Keeps down the time that building a Transform graph takes."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import tensorflow as tf

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def traced_once(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Share one trace of a large function among graphs, as tf.Transform traces a preprocessing function five times."""
    traced = tf.function(function, autograph=False)

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return (function if tf.executing_eagerly() else traced)(*arguments, **keywords)

    return call
