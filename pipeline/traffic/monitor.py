"""Compares unlabelled traffic with the test texts on which the served version was judged."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...components.gate.changes.drift import export_vocabulary
from ...config.errors import InputError
from ...config.sections.data import DataSettings
from ...formats.records.manifest import USUAL_OFF_TOPIC
from ...formats.sampling import LowestRows, with_hashes
from ...formats.sources import read_rows
from ...formats.workspace_files import LEDGER_JOINER, TEST_ROWS
from ...models.unlabelled.words import words_of
from ...serving.inspection import Inspector
from ...serving.store import Store, Version
from ..analysis.traffic_section import refresh_report
from ..workspace.layout import Workspace
from . import signals
from .checks import Signal, TrafficCheck, record_check
from .signals import EXAMPLE_CHARACTERS, Sample

SAMPLE_ROWS, MOST_TEST_TEXTS = 10_000, 5000
INSPECTED_AT_ONCE = 1024
FEW_TEXTS = 200
FLOOD_SHARE, LEAST_FLOOD = 0.5, 20
"""So many copies of one text, such as an empty one, mean that whatever feeds the model is broken."""


def monitor(
    folder: Path,
    source: str,
    settings: DataSettings,
    sample_rows: int = SAMPLE_ROWS,
    on_progress: Callable[[int], None] = lambda rows: None,
) -> TrafficCheck:
    """Check a random sample of a source's rows, and add the check to the workspace's history and report."""
    workspace = Workspace.open(folder)
    baseline, notes = Baseline(_served(workspace)), list[str]()
    sample, rows = LowestRows("lot", sample_rows, distinct=False), 0
    lots = np.random.default_rng(0)
    for batch in read_rows(source, settings, labelled=False, notes=notes):
        sample.add(pa.table({"text": batch["text"], "lot": lots.random(len(batch))}))
        rows += len(batch)
        on_progress(rows)
    if not rows:
        raise InputError(f"{source} has no rows. Give a table, or a file with a text on each line.")

    sampled = with_hashes(sample.table())
    _, firsts, copies = np.unique(sampled["family"].to_numpy(), return_index=True, return_counts=True)
    traffic = baseline.observe(sampled["text"].take(np.sort(firsts)))  # as among test texts, copies count once
    flood = _repeats(sampled["text"][firsts[copies.argmax()]].as_py(), copies, len(baseline.test))
    check = baseline.check(traffic, rows, more=[flood])
    check.notes[:0] = notes
    try:
        record_check(check, workspace)
        refresh_report(workspace)
    except OSError as error:  # the finding matters more than its record
        check.notes.append(f"This check is not in the history or the report: {error.strerror}.")
    return check


class Baseline:
    """A version with its test texts, against which any traffic can be checked."""

    def __init__(self, version: Version) -> None:
        rows, self._number = _test_rows(version), version.number
        self._inspector, self._vocabulary = Inspector(version.path), export_vocabulary(version.path)
        self._manifest = manifest = self._inspector.whole_manifest
        self.test = self.observe(rows["text"])
        truth = (cell.split(LEDGER_JOINER) for cell in rows["labels"].to_pylist())
        answers = (manifest.labels[place] for place in self.test.answers)
        self.is_right = np.array([answer in labels for answer, labels in zip(answers, truth, strict=True)])

    def observe(self, texts: pa.ChunkedArray) -> Sample:
        """What the version makes of some texts."""
        parts = []
        for start in range(0, len(texts), INSPECTED_AT_ONCE):
            seen = self._inspector.inspect(texts[start : start + INSPECTED_AT_ONCE])
            parts.append((seen.scores.argmax(axis=1), seen.scores.max(axis=1), seen.fit))
        answers, confidence, fit = map(np.concatenate, zip(*parts, strict=True))

        strings = texts.to_pylist()
        unknown_words, unknown_share = np.empty(len(strings), object), np.zeros(len(strings))
        text = self._manifest.settings.text
        for place, words in enumerate(words_of(strings, text.lowercase, text.pretokenized)):
            unknown_words[place] = [word for word in words if word not in self._vocabulary]
            unknown_share[place] = len(unknown_words[place]) / max(len(words), 1)
        lengths = pc.utf8_length(texts).to_numpy()
        return Sample(np.array(strings, object), answers, confidence, fit, lengths, unknown_share, unknown_words)

    def check(self, traffic: Sample, rows: int, more: list[Signal]) -> TrafficCheck:
        """Compare a sample from so many `rows` with the test texts. `more` signals count beside the usual ones."""
        found = signals.compare(self.test, traffic, self._manifest.labels, self._least_fit()) + more
        unfit = next(signal for signal in found if signal.name == "unfit")
        accuracy, margin = signals.estimate_accuracy(self.test, self.is_right, traffic, unfit)
        reasons = [signal.reason for signal in found if signal.reason]
        sizes = {"test texts": len(self.test), "distinct texts": len(traffic)}
        few = [f"{count:,} {what}" for what, count in sizes.items() if count < FEW_TEXTS]
        return TrafficCheck(
            drifted=bool(reasons),
            reasons=reasons,
            time=datetime.now(UTC),
            version=self._number,
            rows=rows,
            texts=len(traffic),
            test_texts=len(self.test),
            test_accuracy=self.is_right.mean(),
            estimated_accuracy=accuracy,
            interval=(max(0, accuracy - margin), min(1, accuracy + margin)),
            signals=found,
            notes=[f"With only {' and '.join(few)}, a change must be large to show."] if few else [],
        )

    def _least_fit(self) -> float:
        """The export's own threshold if it turns texts away by one. Else the test texts give it, as any export's do."""
        if self._manifest.fit and self._manifest.settings.classifier.off_topic:
            return self._manifest.fit.least
        return float(np.quantile(self.test.fit, USUAL_OFF_TOPIC))


def _repeats(commonest: str, copies: np.ndarray, test_texts: int) -> Signal:
    """From the commonest text of a sample, and the `copies` [distinct texts] of each."""
    share = copies.max() / copies.sum()
    signal = Signal(name="repeats", test=1 / test_texts, traffic=share, moved=False)
    if share >= FLOOD_SHARE and copies.max() >= LEAST_FLOOD:
        what = "copies of one text" if commonest.strip() else "empty"
        signal.moved, signal.reason = True, f"{share:.0%} of the rows are {what}."
        signal.examples = [commonest[:EXAMPLE_CHARACTERS]]
    return signal


def _served(workspace: Workspace) -> Version:
    if served := Store(workspace.root, "classifier").served():
        return served
    raise InputError(f"{workspace.root} serves no classifier. Run: textmill train DATA --out {workspace.root}")


def _test_rows(version: Version) -> pa.Table:
    """A random sample of the version's test rows, with their `text` and `labels`."""
    try:
        return pq.ParquetFile(version.private / TEST_ROWS).read(["text", "labels"])[:MOST_TEST_TEXTS]
    except PermissionError:
        raise
    except (OSError, ValueError):
        raise InputError(
            f"The workspace has no test texts of version {version.number} to compare with: it is from an earlier "
            f"release, or was copied in without {version.private}. Publish a new version with `textmill train`."
        ) from None
