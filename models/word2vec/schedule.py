"""How long training lasts, and its learning rate on the way."""

import numpy as np

from ...config.sections.word2vec import Word2VecSettings

LOWEST_LINEAR_SHARE = 1e-4


def default_epochs(corpus_words: int) -> int:
    """5 for 16 million words, 20 for a million."""
    return int(np.clip(round(20_000 / corpus_words**0.5), 2, 500))


def learning_rates(settings: Word2VecSettings, steps: np.ndarray, total_steps: float) -> np.ndarray:
    if settings.schedule == "linear":
        shares = np.maximum(1 - steps / total_steps, LOWEST_LINEAR_SHARE)
    else:
        periods = steps / settings.decay_steps
        shares = settings.decay_rate ** (np.floor(periods) if settings.staircase else periods)
    return (settings.learning_rate * shares).astype(np.float32)
