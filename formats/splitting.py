"""What rows are split by: a text's digest, its family of near-duplicates, and a row's place in the order of splits."""

import string
import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)

# Matched against normalised text. A bare number is no id: "table for 2" and "table for 12" are different requests.
_IDS = (
    r"[(\[]?(?:#|\b(?:id|ref)[ :=#_-]*)\d+[)\]]?"  # (#123), #123, [id: 123]
    r"|^[(\[]\d+[)\]] | [(\[]\d+[)\]]$"  # [123] before or after the text
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # a UUID
)
# Latin-1's, Arabic's and Devanagari's marks, typographic dashes and quotation marks, and the marks of CJK.
_NON_ASCII_PUNCTUATION = (
    r"[\x{a1}\x{ab}\x{b7}\x{bb}\x{bf}\x{60c}\x{61b}\x{61f}\x{6d4}\x{964}\x{965}"
    r"\x{2010}-\x{2027}\x{2039}\x{203a}\x{3001}\x{3002}\x{3008}-\x{3011}]"
)
_SPACE_AND_ASCII_PUNCTUATION = b" " + string.punctuation.encode()


def text_digest(text: str) -> int:
    """A hash of the text that ignores case, spacing and Unicode form.

    Workspaces store these to know what each version trained on, so this function must never change.
    """
    return xxhash.xxh3_64_intdigest(_normalise(text).encode())


def text_digests(texts: pa.StringArray) -> np.ndarray:
    """The `text_digest` of each text, as uint64 [texts]."""
    return _hash_each(_normalise_all(texts).to_numpy(zero_copy_only=False))


def text_families(texts: pa.StringArray) -> np.ndarray:
    """A hash of each text that also ignores punctuation and ids such as `(#123)`, as uint64 [texts]."""
    return digests_and_families(texts)[1]


def digests_and_families(texts: pa.StringArray) -> tuple[np.ndarray, np.ndarray]:
    """`text_digests` and `text_families` together, in less time than apart.

    Texts with one digest have one family. Where digits and punctuation outnumber a text's letters, as in "1.5+2" or
    ":-)", they are its content, so its family is its digest. Workspaces store families too: never change them.
    """
    if not len(texts):
        return np.zeros(0, np.uint64), np.zeros(0, np.uint64)
    normalised = _normalise_all(texts)
    digests = _hash_each(normalised.to_numpy(zero_copy_only=False))
    without_ids = pc.replace_substring_regex(normalised.view(pa.string()), f"{_IDS}|{_NON_ASCII_PUNCTUATION}", "")
    # A normalised text has no line break, so all the texts can be stripped at once, as the lines of one string.
    lines = b"\n".join(without_ids.view(pa.binary()).to_numpy(zero_copy_only=False))
    letters_and_digits = lines.translate(None, _SPACE_AND_ASCII_PUNCTUATION)
    mostly_letters = _are_half_or_more(_letter_counts(letters_and_digits), without_ids)
    return digests, np.where(mostly_letters, _hash_each(letters_and_digits.split(b"\n")), digests)


def _letter_counts(lines: bytes) -> np.ndarray:
    """[lines]: the bytes of each line that are not digits."""
    data = np.frombuffer(lines, np.uint8)
    places = np.flatnonzero(data <= ord("9"))  # few bytes are this low, so the text is gone through only once
    breaks, digits = places[data[places] == ord("\n")], places[data[places] >= ord("0")]
    lengths = np.diff(breaks, prepend=-1, append=len(lines)) - 1
    return lengths - np.bincount(breaks.searchsorted(digits), minlength=len(lengths))


def _are_half_or_more(counts: np.ndarray, texts: pa.StringArray) -> np.ndarray:
    """[texts]: whether each count is above 0 and at least half of its text's bytes, not counting spaces."""
    sizes = pc.binary_length(texts).to_numpy().copy()
    in_doubt = 2 * counts < sizes  # counting spaces is slow, and matters only for these
    sizes[in_doubt] -= pc.count_substring(texts.filter(in_doubt), " ").to_numpy()
    return (counts > 0) & (2 * counts >= sizes)


def _normalise(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    has_only_single_spaces = folded.isprintable() and "  " not in folded  # no other white space is printable
    return folded.strip() if has_only_single_spaces else " ".join(folded.split())


def _normalise_all(texts: pa.StringArray) -> pa.BinaryArray:
    """`_normalise` of each text, in UTF-8. Printable ASCII with single spaces needs only Arrow, which is far faster."""
    lowered = pc.ascii_lower(pc.ascii_trim(texts, " "))
    offsets = np.frombuffer(lowered.buffers()[1], np.int32, len(lowered) + 1)
    data = np.frombuffer(lowered.buffers()[2], np.int8, offsets[-1])  # signed, so that all but ASCII is negative
    unusual_bytes = data < ord(" ")
    unusual_bytes[1:] |= (data[1:] == ord(" ")) & (data[:-1] == ord(" "))
    unusual_rows = np.zeros(len(texts), bool)
    unusual_rows[offsets.searchsorted(np.flatnonzero(unusual_bytes), "right") - 1] = True
    if unusual_rows.any():
        normalised = map(_normalise, texts.filter(unusual_rows).to_numpy(zero_copy_only=False))
        lowered = pc.replace_with_mask(lowered, unusual_rows, pa.array(normalised, pa.string()))
    return lowered.view(pa.binary())


def _hash_each(texts: Iterable[bytes]) -> np.ndarray:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, texts), np.uint64)


def hash_places(units: np.ndarray) -> np.ndarray:
    """Turn uint64 hashes into places from 0 to 1. Only the low bits count, since the high ones shuffle the rows."""
    return (units & np.uint64(0xFFFFFFFF)) / 2.0**32
