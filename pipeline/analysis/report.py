"""report.html: one file, with no script and nothing to fetch."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ...formats import durable, storage
from ...formats.records.manifest import EXTRA, Epoch, LossPoint, read_whole_manifest
from ...formats.records.profile import CorpusProfile, DataProfile
from ...formats.records.verdict import ENDINGS, describe_metric
from ...formats.vectors import WordVectors
from ..result import Result
from ..workspace.history import Run
from ..workspace.layout import Workspace
from . import charts

MAPPED_WORDS, COMMONEST_WORDS, LISTED_WORDS, CONFUSED_PAIRS = 250, 100, 12, 10


def write_report(run: Run, result: Result, workspace: Workspace) -> None:
    assert run.ingest
    manifest = read_whole_manifest(run.trainer.export)
    profile = (DataProfile if run.verb == "train" else CorpusProfile).read(run.ingest.outputs["examples"].uri)
    facts: dict[str, Any] = {
        "run": run,
        "result": result,
        "verdict": run.verdict,
        "profile": profile,
        "manifest": manifest,
    }
    facts["ending"] = ENDINGS[result.outcome].format(result.version)
    facts |= {"curves": _curves(manifest.training.history), **_test_details(run), **_words(run)}
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(percent="{:.1%}".format, number="{:,.0f}".format)
    durable.write_text(
        workspace.report, templates.get_template("report.html.jinja").render(facts, describe=describe_metric)
    )


def _curves(history: Mapping[str, Sequence[Epoch]] | Sequence[LossPoint]) -> list[str]:
    if not isinstance(history, Mapping):
        points = [point.epoch for point in history], [point.loss for point in history]
        return [charts.curves({"word2vec": (*points, 0, False)}, "loss")]
    images = []
    for quantity, keys in {"loss": ("loss", "validation_loss"), "score": ("accuracy", "validation_score")}.items():
        lines = {
            f"{name}, {split}": (
                range(1, len(epochs) + 1),
                [getattr(epoch, key) for epoch in epochs],
                colour,
                split == "training",
            )
            for colour, (name, epochs) in enumerate(history.items())
            for split, key in zip(("training", "validation"), keys, strict=True)
        }
        images.append(charts.curves(lines, quantity))
    return images


def _test_details(run: Run) -> dict[str, Any]:
    if run.verb != "train" or not run.verdict or run.verdict.broken:
        return {}
    with storage.open_file(f"{run.steps['evaluator'].outputs['evaluation'].uri}/details.json") as file:
        details = json.load(file)
    details["calibration"] = charts.calibration(*details["calibration"])
    if "confusion" in details:
        wrong, labels = np.array(details["confusion"]), details["labels"]
        np.fill_diagonal(wrong, 0)
        worst = zip(
            *np.unravel_index(np.argsort(-wrong, None, kind="stable")[:CONFUSED_PAIRS], wrong.shape), strict=True
        )
        details["confused"] = [(labels[a], labels[b], wrong[a, b]) for a, b in worst if wrong[a, b]]
    return details


def _words(run: Run) -> dict[str, Any]:
    step = run.steps.get("word2vec_trainer") or run.steps.get("vector_ingest")
    if not step:
        return {}
    trained = step.outputs["model" if "model" in step.outputs else "vectors"]
    vectors = WordVectors.load(Path(trained.uri, "Format-Serving", EXTRA))
    rows = [row for row, word in enumerate(vectors.words[:5000]) if word.isalpha()]
    rows = rows[COMMONEST_WORDS if len(rows) > 4 * COMMONEST_WORDS else 0 :][:MAPPED_WORDS]  # those are mostly grammar
    if len(rows) < 3 or not np.isfinite(vectors.matrix).all():
        return {}
    listed = [vectors.words[row] for row in rows[:: max(1, len(rows) // LISTED_WORDS)][:LISTED_WORDS]]
    return {
        "word_map": charts.word_map(vectors, rows),
        "neighbours": {word: vectors.neighbors(word, 6) for word in listed},
    }
