"""Which words moved an answer. It asks the export about the text with each word left out, so it suits any model."""

import math
from dataclasses import dataclass

import numpy as np
import regex

from ..config.word_pattern import STANDS_ALONE
from .classifier import Classifier

TOKEN = regex.compile(rf"{STANDS_ALONE}|(?:(?!{STANDS_ALONE})\S)+", regex.IGNORECASE)
UNSPACED = regex.compile(r"\S+")

MOST_CHARACTERS_ASKED = 4_000_000
"""The work grows with the square of the length, so in a long text several words are left out at a time."""

TINY = 1e-30

Span = tuple[int, int]


@dataclass(frozen=True)
class Word:
    """A token, or in a long text a run of them, with its place and its effect."""

    text: str
    start: int
    end: int
    effect: float
    """How much the label's log-odds fall without it. A negative effect speaks against the label."""


@dataclass(frozen=True)
class Explanation:
    """Why a text got its score for one label."""

    label: str
    confidence: float
    words: list[Word]
    """In the text's order."""


def explain(classifier: Classifier, text: str, label: str | None = None) -> Explanation:
    """Each word's effect on a label, by default the top one."""
    spans = token_spans(text, classifier.is_pretokenized)
    words_at_a_time = max(1, math.ceil(len(spans) * len(text) / MOST_CHARACTERS_ASKED))
    groups = (spans[first : first + words_at_a_time] for first in range(0, len(spans), words_at_a_time))
    spans = [(group[0][0], group[-1][1]) for group in groups]

    variants = [text, *(_without(text, span) for span in spans)]
    scores = classifier.comparable_scores(variants).astype(float)  # [variants, labels]
    column = classifier.labels.index(label) if label else int(scores[0].argmax())
    own = scores[:, column]
    # Summing the others keeps the digits that 1 - own would lose near certainty.
    rest = 1 - own if classifier.manifest.multi_label else np.delete(scores, column, axis=1).sum(axis=1)
    log_odds = np.log(own + TINY) - np.log(rest + TINY)
    effects = (log_odds[0] - log_odds[1:]).round(4).tolist()
    words = [Word(text[start:end], start, end, effect) for (start, end), effect in zip(spans, effects, strict=True)]
    return Explanation(classifier.labels[column], round(float(own[0]), 7), words)


def token_spans(text: str, pretokenized: bool = False) -> list[Span]:
    """Where the word tokeniser's tokens start and end in the text as it was typed."""
    return [match.span() for match in (UNSPACED if pretokenized else TOKEN).finditer(text.replace("’", "'"))]


def _without(text: str, span: Span) -> str:
    """The text with a span cut out, and the words on its two sides still apart."""
    before, after = text[: span[0]], text[span[1] :]
    if token_spans(before[-1:] + after[:1]) == [(0, 2)]:
        return f"{before} {after}"
    return before + (after.lstrip(" ") if before[-1:] in ("", " ") else after)
