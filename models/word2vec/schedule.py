"""How long training lasts, and its learning rate on the way."""

import numpy as np

from ...config.sections.word2vec import Word2VecSettings

LOWEST_LINEAR_FACTOR = 1e-4


def default_epochs(corpus_words: int) -> int:
    """The passes over a corpus of this size. A smaller one needs more: 5 for 16 million words, 20 for a million."""
    return int(np.clip(round(20_000 / corpus_words**0.5), 2, 500))


def learning_rates(settings: Word2VecSettings, steps: np.ndarray, total_steps: float) -> np.ndarray:
    """The learning rate at each of these steps, as float32 of the same shape."""
    if settings.schedule == "linear":
        factors = np.maximum(1 - steps / total_steps, LOWEST_LINEAR_FACTOR)
    else:
        periods = steps / settings.decay_steps
        factors = settings.decay_rate ** (np.floor(periods) if settings.staircase else periods)
    return (settings.learning_rate * factors).astype(np.float32)
