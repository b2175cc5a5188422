"""A run's report: one HTML file, with no script and nothing to fetch."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ...formats import durable, storage
from ...formats.records.manifest import EXTRA, Epoch, LossPoint, read_whole_manifest
from ...formats.records.profile import CorpusProfile, DataProfile, Profile
from ...formats.records.verdict import describe_metric
from ...formats.vectors import WordVectors
from ...serving.store import Store
from ..result import Result
from ..workspace.history import Run
from ..workspace.layout import Workspace
from . import charts, plain_summary
from .run_scores import main_metric, scores_over_runs
from .traffic_section import traffic_section

MAPPED_WORDS = 250
LISTED_WORDS = 12
GRAMMAR_WORDS = 100
"""The commonest words are mostly grammar, so the report passes over this many if there are plenty of others."""
CONFUSED_PAIRS = 10
LISTED_RUNS = 8


def write_report(run: Run, result: Result, workspace: Workspace, with_texts: bool = True) -> None:
    """Write a finished run's own report, and make it the workspace's latest.

    Without texts, it leaves out all that may quote the data: the mistakes, the words, and the notes on the files.
    """
    assert run.ingest
    manifest, examples = read_whole_manifest(run.trainer.export), run.ingest.outputs["examples"].uri
    details = _test_details(run)
    profile: Profile
    if manifest.kind == "classifier":
        profile = DataProfile.read(examples)
        summary = plain_summary.classifier_points(result, profile, details)
    else:
        profile = CorpusProfile.read(examples)
        summary = plain_summary.vector_points(result, profile, manifest)
    contents = {
        "run": run,
        "result": result,
        "verdict": run.verdict,
        "profile": profile,
        "manifest": manifest,
        "headline": plain_summary.headline(result, run.verb),
        "summary": list(summary),
        "curves": _training_charts(manifest.training.history),
        "search": run.search,
        "with_texts": with_texts,
        **details,
        **_earlier_runs(run, workspace),
        **(_word_vectors(run) if with_texts else {}),
    }
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(percent="{:.1%}".format, number="{:,.0f}".format)
    template = templates.get_template("report.html.jinja")
    workspace.logs.mkdir(exist_ok=True)
    with Store(workspace.root, "classifier").locked():  # `monitor` also writes to the latest report
        page = template.render(contents, describe=describe_metric, traffic=traffic_section(workspace))
        for file in (workspace.report_of(run.id), workspace.report):
            durable.write_text(file, page)


def _earlier_runs(run: Run, workspace: Workspace) -> dict[str, Any]:
    """The run's main score in the runs up to it, if there are any others."""
    metric = main_metric(run)
    scores = scores_over_runs(workspace, run, metric) if metric else []
    if not metric or len(scores) < 2:
        return {}
    return {"metric": metric, "runs_chart": charts.run_scores(scores, metric), "recent": scores[::-1][:LISTED_RUNS]}


def _training_charts(history: Mapping[str, Sequence[Epoch]] | Sequence[LossPoint]) -> list[str]:
    """Word2vec's loss, or the loss and the score of each of a classifier's networks."""
    if not isinstance(history, Mapping):
        curve = charts.Curve("word2vec", [point.epoch for point in history], [point.loss for point in history])
        return [charts.curves([curve], "loss")]

    def chart(quantity: str, training_field: str, validation_field: str) -> str:
        lines = []
        for colour, (network, epochs) in enumerate(history.items()):
            for split, field in (("training", training_field), ("validation", validation_field)):
                numbers, values = range(1, len(epochs) + 1), [getattr(epoch, field) for epoch in epochs]
                lines.append(charts.Curve(f"{network}, {split}", numbers, values, colour, dashed=split == "training"))
        return charts.curves(lines, quantity)

    return [chart("loss", "loss", "validation_loss"), chart("score", "accuracy", "validation_score")]


def _test_details(run: Run) -> dict[str, Any]:
    """A classifier's scores by class, calibration, confusion and mistakes, from the Evaluator's file."""
    if run.verb != "train" or not run.verdict or run.verdict.broken:
        return {}
    with storage.open_file(f"{run.steps['evaluator'].outputs['evaluation'].uri}/details.json") as file:
        details = json.load(file)
    details["calibration"] = charts.calibration(*details["calibration"])
    if "confusion" in details:
        details["confused"] = _most_confused(np.array(details["confusion"]), details["labels"])
    return details


def _most_confused(confusion: np.ndarray, labels: Sequence[str]) -> list[tuple[str, str, int]]:
    """The commonest mistakes in `confusion` [true labels, answers], each as its label, answer and rows."""
    mistakes = [
        (labels[truth], labels[answer], int(confusion[truth, answer]))
        for truth, answer in np.argwhere(confusion)
        if truth != answer
    ]
    return sorted(mistakes, key=lambda mistake: -mistake[2])[:CONFUSED_PAIRS]


def _word_vectors(run: Run) -> dict[str, Any]:
    """A map of common words and the neighbours of a few, if the run trained or read word vectors."""
    step = run.steps.get("word2vec_trainer") or run.steps.get("vector_ingest")
    if not step:
        return {}
    trained = step.outputs["model" if "model" in step.outputs else "vectors"]
    vectors = WordVectors.load(Path(trained.uri, "Format-Serving", EXTRA))
    rows = [row for row, word in enumerate(vectors.words[:5000]) if word.isalpha()]
    first = GRAMMAR_WORDS if len(rows) > 4 * GRAMMAR_WORDS else 0
    rows = rows[first : first + MAPPED_WORDS]
    if len(rows) < 3 or not np.isfinite(vectors.matrix).all():
        return {}
    stride = max(1, len(rows) // LISTED_WORDS)
    listed = [vectors.words[row] for row in rows[::stride][:LISTED_WORDS]]
    return {
        "word_map": charts.word_map(vectors, rows),
        "neighbours": {word: vectors.neighbors(word, 6) for word in listed},
    }
