"""Which words moved an answer. It asks the export about the text with each word left out, so it suits any model."""

import math
from dataclasses import dataclass

import numpy as np
import regex

from .classifier import Classifier

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = regex.compile(rf"(?V1)[\w--[{UNSPACED}]]+(?:['’]\w+)*|\S\p{{M}}*")
MOST_CHARACTERS_ASKED = 4_000_000
"""The work grows with the square of the length, so a long text is left out in runs of several words."""


@dataclass(frozen=True)
class Word:
    text: str
    start: int
    end: int
    effect: float
    """How much the label's log-odds fall without it. A negative effect speaks against the label."""


@dataclass(frozen=True)
class Explanation:
    label: str
    confidence: float
    words: list[Word]
    """In the text's order."""


def explain(classifier: Classifier, text: str, label: str | None = None) -> Explanation:
    """By default for the top label."""
    spans = [match.span() for match in WORD.finditer(text)]
    run = max(1, math.ceil(len(spans) * len(text) / MOST_CHARACTERS_ASKED))
    spans = [(spans[at][0], spans[min(at + run, len(spans)) - 1][1]) for at in range(0, len(spans), run)]
    scores = classifier.answer([text, *(_without(text, start, end) for start, end in spans)]).scores.astype(float)
    place = classifier.labels.index(label) if label else int(scores[0].argmax())
    own = scores[:, place]
    # Summing the others keeps the digits that 1 - own would lose near certainty.
    rest = 1 - own if classifier.manifest.multi_label else np.delete(scores, place, 1).sum(1)
    odds = np.log(own + 1e-30) - np.log(rest + 1e-30)
    words = [
        Word(text[a:b], a, b, round(float(odds[0] - left), 4)) for (a, b), left in zip(spans, odds[1:], strict=True)
    ]
    return Explanation(classifier.labels[place], round(float(own[0]), 7), words)


def _without(text: str, start: int, end: int) -> str:
    before, after = text[:start], text[end:]
    if regex.fullmatch(rf"[\w--[{UNSPACED}]]{{2}}", before[-1:] + after[:1], flags=regex.V1):
        return f"{before} {after}"  # a sign's neighbours must not become one word
    return before + (after.lstrip(" ") if before[-1:] in ("", " ") else after)
