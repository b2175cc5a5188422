"""Which unlabelled texts a teacher labels. None of them is a labelled text of any split, or a near-copy of one."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
from tfx.types import Artifact

from ...formats.records.profile import DataProfile
from ...formats.sampling import KnownTexts, LowestRows, with_hashes
from ...formats.splitting import text_families
from ...transforms.text_batch import LONGEST_TEXT_BYTES
from ..io.artifacts import row_groups, split_files

MOST_ROWS, MOST_BYTES, MOST_BYTES_TO_ENCODE = 50_000, 20_000_000, 3_000_000
"""Unless `classifier.unlabelled_rows` is set. They take a few minutes on two cores."""
MOST_SCORES = 20_000_000
"""With thousands of labels, the scores of fewer rows fill the memory."""
LABELLED_ROWS = 3000
"""So many training rows lend their labels to the unlabelled texts around them."""


@dataclass(frozen=True)
class TeachingRows:
    unlabelled: pa.Table
    """The `text` of each, in random order."""
    labelled: pa.Table
    """Some training rows, with their `text`, `labels` and `weight`."""
    read: int
    held_out: int
    """Of those read, the validation and test texts."""
    trained_on: int

    def describe(self, taught: int) -> str:
        """A sentence for the user, given how many of the texts got a label."""
        left_out = {
            "validation or test texts": self.held_out,
            "training texts": self.trained_on,
            "copies, or beyond classifier.unlabelled_rows": (
                self.read - self.held_out - self.trained_on - len(self.unlabelled)
            ),
            "that fit no class": len(self.unlabelled) - taught,
        }
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in left_out.items() if count)
        return f"Labelled {taught:,} of {self.read:,} unlabelled texts." + (f" Left out: {reasons}." if reasons else "")


def choose_rows(corpus: Artifact, examples: Artifact, most_rows: int | None, has_encoder: bool) -> TeachingRows:
    """Stream a CorpusIngest's texts past those of a TextIngest, and keep a sample of the new ones."""
    held_out, trained_on = _texts_of(examples, "validation", "test"), _texts_of(examples, "train")
    most_bytes = MOST_BYTES_TO_ENCODE if has_encoder else MOST_BYTES
    if most_rows:
        sample = LowestRows("family", most_rows, most_bytes=float("inf"))
    else:
        labels = len(DataProfile.read(examples.uri).labels["train"])
        sample = LowestRows("family", min(MOST_ROWS, MOST_SCORES // labels), most_bytes)

    read = held_out_count = trained_on_count = 0
    for rows in map(with_hashes, row_groups(split_files(corpus, "train"))):
        is_held_out, is_trained_on = held_out.among(rows), trained_on.among(rows)
        sample.add(_with_cut_texts(rows.filter(~is_held_out & ~is_trained_on)))
        read += len(rows)
        held_out_count += int(is_held_out.sum())
        trained_on_count += int((is_trained_on & ~is_held_out).sum())

    labelled = LowestRows("family", LABELLED_ROWS, most_bytes / 5)
    for rows in row_groups(split_files(examples, "train"), ["text", "labels", "weight", "family"]):
        labelled.add(_with_cut_texts(rows))
    return TeachingRows(sample.table().select(["text"]), labelled.table(), read, held_out_count, trained_on_count)


def _with_cut_texts(rows: pa.Table) -> pa.Table:
    """No model reads further, and a few huge texts would use up a sample's bytes."""
    texts = pc.utf8_slice_codeunits(rows["text"], 0, LONGEST_TEXT_BYTES)
    return rows.set_column(rows.schema.get_field_index("text"), "text", texts)


def _texts_of(examples: Artifact, *splits: str) -> KnownTexts:
    """The families are worked out anew, as ingestion stores digests in their place if the texts are a few templates."""
    files = [file for split in splits for file in split_files(examples, split)]
    return KnownTexts(text_families(rows["text"].combine_chunks()) for rows in row_groups(files, ["text"]))
