"""Scores a published classifier on any labelled data, with no pipeline."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...components.gate.answers import all_labels, answer_table, outcomes_of
from ...config.errors import InputError
from ...config.sections.data import DataSettings
from ...formats.label_check.census import LabelCensus
from ...formats.label_check.doubts import check_labels
from ...formats.labels import ClassNames
from ...formats.sources import read_rows
from ...serving import load


def evaluate(model: Path, source: str, settings: DataSettings) -> dict[str, Any]:
    """What `textmill evaluate --json` prints: the model's scores on `source`, overall and by class.

    Texts are read a batch at a time, and only each row's labels and answer are kept.
    """
    classifier, census, tables, skipped = load(model, "classifier"), LabelCensus(), [], 0
    notes: list[str] = []
    for batch in read_rows(source, settings, labelled=True, known_labels=classifier.labels, notes=notes):
        has_text = pc.not_equal(pc.utf8_trim_whitespace(batch["text"]), "")
        has_label = pc.greater(pc.list_value_length(batch["labels"]), 0)
        usable = batch.filter(pc.and_(has_text, has_label))
        skipped += len(batch) - len(usable)
        census.count(usable)
        tables.append(answer_table(classifier, usable["text"].to_pylist()).append_column("labels", usable["labels"]))
    if not sum(map(len, tables)):
        raise InputError(f"{source} has no row with both a text and a label.")
    notes += check_labels(census, ClassNames(settings, classifier.labels), settings, classifier.labels)
    answers, manifest = pa.concat_tables(tables), classifier.manifest
    labels = all_labels(answers["labels"], manifest.labels)
    outcomes = outcomes_of(answers["labels"], answers, labels)
    if unknown := sorted(set(labels) - set(manifest.labels)):
        examples = ", ".join(map(repr, unknown[:5]))
        notes.append(f"The model lacks {len(unknown)} of the labels, such as {examples}. Their rows count as wrong.")
    return {
        "metrics": outcomes.metrics(manifest.multi_label, manifest.abstains),
        "rows": {"test": len(answers), "skipped": skipped},
        "classes": outcomes.per_class(),
        "notes": notes,
    }
