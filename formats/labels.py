"""When two labels are the same class."""

import unicodedata
from collections.abc import Mapping
from functools import lru_cache

from ..config.sections.data import DataSettings

MAX_LABEL_CHARACTERS = 1000


@lru_cache(maxsize=1 << 14)
def split_labels(cell: str, separator: str | None) -> tuple[str, ...]:
    """The labels in a cell, without the differences of spacing and accents' encoding that nobody can see."""
    parts = cell.split(separator) if separator else [cell]
    if max(map(len, parts)) > MAX_LABEL_CHARACTERS:
        raise ValueError(f"the label is over {MAX_LABEL_CHARACTERS:,} characters long")
    labels = (unicodedata.normalize("NFC", " ".join(part.split())) for part in parts)
    return tuple(dict.fromkeys(filter(None, labels)))


def class_key(label: str, settings: DataSettings) -> str:
    return unicodedata.normalize("NFKC", label).casefold() if settings.label_case == "merge" else label


def choose_spellings(counts: Mapping[str, int], settings: DataSettings) -> dict[str, str]:
    """For each class's key, its commonest spelling."""
    rarest_first = sorted(counts, key=lambda label: (counts[label], label))
    return {class_key(label, settings): label for label in rarest_first}


def respell(labels: list[str], spellings: Mapping[str, str], settings: DataSettings) -> list[str]:
    return list(dict.fromkeys(spellings.get(class_key(label, settings), label) for label in labels))
