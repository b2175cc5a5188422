"""A run's scores and verdict, in the forms that Kubeflow's interface shows."""

import json
import math
import textwrap
from pathlib import Path

from ..pipeline.result import Result


def write_outputs(result: Result, executor_input: str, verdict_file: Path) -> None:
    """Write the last task's two outputs: the scores as metrics, and the verdict as Markdown.

    `executor_input` is Kubeflow's JSON description of the task. It names the file that the scores are read from.
    """
    scores_file = Path(json.loads(executor_input)["outputs"]["outputFile"])
    scores = {name: value for name, value in result.metrics.items() if math.isfinite(value)}
    scores |= {"blessed": int(result.blessed), "served_version": result.version or 0}
    executor_output = {"artifacts": {"scores": {"artifacts": [{"metadata": scores}]}}}
    for file, text in ((scores_file, json.dumps(executor_output)), (verdict_file, _markdown(result))):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")


def _markdown(result: Result) -> str:
    lines = [f"# {result.outcome.capitalize()}", ""]
    lines += [f"Version {result.version} is served." if result.version else "No version is served.", ""]
    lines += ["| Score | Value |", "| --- | --- |"]
    lines += [f"| {name} | {value:.4g} |" for name, value in result.metrics.items()]
    for title, sentences in (("The gate's reasons", result.reasons), ("Notes", result.notes)):
        if sentences:  # as a block of code, since they may quote labels
            lines += ["", f"## {title}", "", textwrap.indent("\n".join(sentences), "    ")]
    return "\n".join(lines) + "\n"
