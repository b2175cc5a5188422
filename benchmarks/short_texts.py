"""Many short rows of real text, cut from IMDB's reviews."""

import re
from collections.abc import Sequence

Rows = Sequence[tuple[str, str]]
"""Texts with their labels."""


def sentences(review: str) -> list[str]:
    return [sentence for sentence in re.split(r"(?<=[.!?])\s+", review.replace("<br />", " ")) if len(sentence) > 10]
