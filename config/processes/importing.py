"""Shortens the start of a process that loads the frameworks. It is for our own processes, not a library user's."""

import contextlib
import gc
import importlib
import io
import logging
import sys
from collections.abc import Iterator, Sequence

KERAS_INTERNALS = ("keras.src", "tf_keras.src")
UNUSED_PARTS = (
    "IPython",
    "keras_tuner",
    "kubernetes",
    "scipy.signal",
    "tensorflow_model_analysis.evaluators",
    "tfx.components.evaluator.component",
    "tfx.components.model_validator",
)
"""Keras, TFX, TFMA and Beam carry on without these. They take over a second to import, and no run uses them."""


@contextlib.contextmanager
def lasting_imports() -> Iterator[None]:
    """For importing frameworks. They make millions of lasting objects, which each collection would walk again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextlib.contextmanager
def as_if_missing(modules: Sequence[str]) -> Iterator[None]:
    """Make imports of these modules fail within the block, unless they have been imported already."""
    blocked = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(blocked))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in blocked:
            del sys.modules[name]


@contextlib.contextmanager
def importing_frameworks() -> Iterator[None]:
    """For importing Keras, TFX or Beam, without the optional parts of them that textmill never uses."""
    with lasting_imports(), as_if_missing(UNUSED_PARTS):
        with contextlib.redirect_stderr(io.StringIO()):  # it would call the missing part an error
            importlib.import_module("tensorflow_model_analysis")
        logging.disable(logging.WARNING)  # TFDV would tell users to install IPython
        try:
            yield
        finally:
            logging.disable(logging.NOTSET)


def import_tensorflow_alone() -> None:
    """Import TensorFlow in half its usual time, by leaving Keras to whoever imports it later.

    TensorFlow has no switch for this, but it carries on if Keras's private `src` package fails to import.
    """
    if "tensorflow" not in sys.modules:
        with lasting_imports(), as_if_missing(KERAS_INTERNALS):
            importlib.import_module("tensorflow")
