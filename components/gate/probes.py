"""Asks whether exports load in a fresh process, while the Evaluator goes on scoring."""

from concurrent.futures import Executor
from pathlib import Path

from ...formats.records.digests import GRAPH, file_digest, model_digest
from ...serving import probe


class Probes:
    def __init__(self, pool: Executor, candidate: Path, served: Path | None) -> None:
        self._answers = {candidate: pool.submit(probe.failure, candidate)}
        if served:
            same = _contents(served) == _contents(candidate)
            self._answers[served] = self._answers[candidate] if same else pool.submit(probe.failure, served)

    def failure(self, export: Path) -> str | None:
        return self._answers[export].result()


def _contents(export: Path) -> tuple[str, str]:
    return file_digest(export / GRAPH), model_digest(export)
