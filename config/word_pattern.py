"""What counts as a word. The pattern suits both RE2, which runs it in the export, and the `regex` package."""

UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"

# Cut as in GloVe and spaCy, so that their vectors match.
CLITIC = r"(?:n't|'(?:s|m|d|re|ve|ll))\b"

SIGN = r"[^\p{L}\p{M}\p{N}\s]"

STANDS_ALONE = rf"{CLITIC}|(?:{SIGN}|[{UNSPACED_SCRIPTS}])\p{{M}}*"
"""A token even with no space around it. Every other token is a run of what lies between these and spaces."""

PHRASE_JOINER = "_"
"""Between the two words of a phrase, in the word that stands for it."""
