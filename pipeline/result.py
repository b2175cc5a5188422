"""What a run reports."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel

from ..formats.records.manifest import EXTRA, read_whole_manifest
from ..formats.records.profile import DataProfile
from ..serving.store import Store
from .workspace.layout import Workspace

if TYPE_CHECKING:
    from .workspace.history import Run


class Result(BaseModel):
    blessed: bool
    reasons: list[str]
    outcome: Literal["published", "forced", "unchanged", "held", "judged", "refused"]
    version: int | None
    """What is served after the run, like `model_dir`. None if nothing is."""
    model_dir: Path | None
    metrics: dict[str, float]
    steps: dict[str, dict[str, float | bool]]
    notes: list[str]
    run_id: str
    report: Path
    rows: dict[str, int] | None = None
    """From `train` only, like `model`."""
    model: str | None = None
    vectors: Path | None = None
    """From `embed` only, like `words_per_second`."""
    words_per_second: float | None = None

    @classmethod
    def of(cls, run: "Run", workspace: Workspace) -> Self:
        verdict, manifest = run.verdict, read_whole_manifest(run.trainer.export)
        assert verdict and run.ingest
        served = Store(workspace.root, manifest.kind).served()
        own: dict[str, Any]
        if manifest.kind == "classifier":
            own = {
                "rows": DataProfile.read(run.ingest.outputs["examples"].uri).rows,
                "model": manifest.training.model,
            }
        else:
            vectors = served.path / EXTRA / "vectors.txt" if served else None
            own = {"vectors": vectors, "words_per_second": manifest.training.words_per_second}
        return cls(
            blessed=not verdict.reasons,
            reasons=verdict.reasons,
            outcome=run.outcome,
            version=served.number if served else None,
            model_dir=served.path if served else None,
            metrics=verdict.metrics,
            steps={name: {"seconds": step.seconds, "cached": step.cached} for name, step in run.steps.items()},
            notes=[note for step in run.steps.values() for note in step.notes()] + verdict.notes,
            run_id=run.id,
            report=workspace.report,
            **own,
        )

    @property
    def exit_status(self) -> int:
        return 3 if self.outcome == "refused" else 0
