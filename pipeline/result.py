"""What a run reports."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel

from ..formats.records.manifest import EXTRA, read_whole_manifest
from ..formats.records.profile import DataProfile
from ..formats.records.verdict import Comparison, DataChanges, Score
from ..serving.store import Store
from .workspace.layout import Workspace

if TYPE_CHECKING:
    from .workspace.history import Run


class Result(BaseModel):
    """How a run ended. `--json` prints these fields, and docs/python.md explains them."""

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
    compared_with: int | None = None
    """The version that was served when the model was judged."""
    findings: list[str] = []
    """The last of `notes`: those of the gate."""
    rows: dict[str, int] | None = None
    """From `train` only, like the fields from here to `drift`."""
    classes: dict[str, int] | None = None
    """The rows of each class, in all splits together."""
    model: str | None = None
    score: Score | None = None
    validation: dict[str, float] = {}
    best_settings: Path | None = None
    """The file of the settings that `--search` found."""
    comparisons: list[Comparison] = []
    changes: DataChanges | None = None
    drift: list[str] = []
    vectors: Path | None = None
    """From `embed` only, like `words_per_second`."""
    words_per_second: float | None = None

    @classmethod
    def of(cls, run: "Run", workspace: Workspace) -> Self:
        """The result of a run whose last step has finished."""
        verdict, manifest = run.verdict, read_whole_manifest(run.trainer.export)
        assert verdict and run.ingest
        served = Store(workspace.root, manifest.kind).served()
        own: dict[str, Any]
        if manifest.kind == "classifier":
            profile = DataProfile.read(run.ingest.outputs["examples"].uri)
            own = {
                "rows": profile.rows,
                "classes": {
                    label: sum(split.get(label, 0) for split in profile.labels.values()) for label in manifest.labels
                },
                "score": verdict.score,
                "validation": verdict.validation,
                "best_settings": workspace.best_settings if "tuner" in run.steps else None,
                "comparisons": verdict.comparisons,
                "changes": verdict.changes,
                "drift": verdict.drift,
                "model": manifest.training.model,
            }
        else:
            vectors = served.path / EXTRA / "vectors.txt" if served else None
            own = {"vectors": vectors, "words_per_second": manifest.training.words_per_second}
        return cls(
            blessed=not run.reasons,
            reasons=run.reasons,
            compared_with=verdict.served_version,
            findings=verdict.notes,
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
