"""Gathers the evidence on a candidate classifier and puts it to the gate's rules."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from ...config.sections.gate import GateSettings
from ...formats.records.digests import model_digest
from ...formats.records.manifest import ClassifierManifest, Manifest
from ...formats.records.profile import DataProfile
from ...formats.records.verdict import Memory, Verdict
from ...models.outcomes import Outcomes
from ...serving import probe
from ...serving.store import Version
from . import drift, rules
from .answers import all_labels, outcomes_of
from .statistics import Change

DIGESTS = "trained_on.npy"
START_AFRESH = "To start afresh, run once with --force or use a new --out folder."


class Judgement:
    def __init__(
        self,
        export: Path,
        test: pa.Table,
        sample: list[str],
        profile: DataProfile,
        settings: GateSettings,
        score: Callable[[Path], pa.Table],
        failure: Callable[[Path], str | None] = probe.failure,
    ) -> None:
        """`test` has the ingested columns, with `length` in place of `text`. `sample` holds some of its texts."""
        self.export, self.test, self.sample = export, test, sample
        self.profile, self.settings, self.score, self.failure = profile, settings, score, failure
        self.manifest = ClassifierManifest.read(export)
        usual = ["micro_f1" if self.manifest.multi_label else "accuracy", "macro_f1"]
        self.metrics = list(dict.fromkeys([self.manifest.settings.classifier.metric or usual[0], *usual]))

    @cached_property
    def answers(self) -> pa.Table:
        return self.score(self.export)

    @cached_property
    def outcomes(self) -> Outcomes:
        return outcomes_of(self.test["labels"], self.answers, all_labels(self.test["labels"], self.manifest.labels))

    def verdict(self, served: Version | None) -> Verdict:
        if non_finite := int(np.isnan(self.outcomes.confidence).sum()):
            return Verdict(reasons=[f"The scores of {non_finite:,} test rows are not finite numbers."], broken=True)
        verdict = Verdict(metrics=self.outcomes.metrics(self.manifest.multi_label, self.manifest.abstains))
        verdict.memory.data = drift.summarise(self.profile, drift.unknown_rate(self.export, self.sample))
        verdict.reasons += rules.no_better_than_guessing(self.outcomes, self.metrics[0], self.settings)
        for floor in self.settings.floors:
            cells = self.test[f"column:{floor.column}"].to_numpy() if floor.column else None
            verdict.reasons += rules.below_floor(self.outcomes, floor, self.test["length"].to_numpy(), cells)
        if len(self.test) < self.settings.min_test_rows:
            verdict.notes.append(f"With {len(self.test)} test rows, the scores are only a rough guide.")
        if served:
            verdict.served_version = served.number
            verdict.reasons += self._against(served, verdict)
        return verdict

    def _against(self, served: Version, verdict: Verdict) -> Iterator[str]:
        """The reasons to keep `served`. What else the comparison shows goes into `verdict`."""
        name = f"The served version {served.number} ({served.path})"
        if problem := self.failure(served.path):
            yield f"{name} cannot be compared with, as {problem}. {START_AFRESH}"
            return
        old, memory = Manifest.read(served.path), Memory.model_validate(served.record.memory)
        if old.kind != self.manifest.kind or not _outputs(old) <= _outputs(self.manifest):
            missing = ", ".join(sorted(_outputs(old) - _outputs(self.manifest)))
            yield f"{name} is incompatible: its clients may read `{missing}`, which the new model lacks. {START_AFRESH}"
            return
        if model_digest(served.path) == model_digest(self.export):
            verdict.served_metrics = verdict.metrics
            return

        yield from rules.vanished_labels(old.labels, self.manifest.labels)
        if then := memory.data:
            now = verdict.memory.data
            assert now
            yield from rules.shrunk_data(then.rows, now.rows, self.settings)
            moved = list(drift.what_moved(then, now, drift.unknown_rate(served.path, self.sample)))
            verdict.notes += moved or ["No drift in label shares, text lengths or unknown words."]

        seen = np.load(served.private / DIGESTS) if (served.private / DIGESTS).exists() else np.zeros(0, np.uint64)
        fair = ~np.isin(self.test["digest"].to_numpy(), seen)
        if fair.sum() < self.settings.min_test_rows:
            yield (
                f"Only {fair.sum()} of the {len(fair):,} test rows are new to both models, and comparing them takes "
                f"{self.settings.min_test_rows} (gate.min_test_rows). Add rows, or give a --test file."
            )
            return
        labels = all_labels(self.test["labels"], old.labels, self.manifest.labels)
        before, after = (
            outcomes_of(self.test["labels"], answers, labels).where(fair)
            for answers in (self.score(served.path), self.answers)
        )
        changes = {metric: Change.in_metric(before, after, metric) for metric in self.metrics}
        shortfalls = memory.shortfalls
        worse = list(rules.worse_scores(changes, shortfalls, self.settings))
        yield from worse
        yield from rules.collapsed_classes(before, after, self.settings)

        verdict.served_metrics = before.metrics(old.multi_label, old.abstains)
        main = rules.describe(self.metrics[0], changes[self.metrics[0]])
        verdict.notes.append(f"Against version {served.number}, on {len(after):,} test rows new to both: {main}.")
        if not worse:  # a fall that is published all the same was forced, and sets a new standard
            verdict.memory.shortfalls = {m: max(0, shortfalls.get(m, 0) + c.drop) for m, c in changes.items()}


def _outputs(manifest: Manifest) -> set[str]:
    optional = {
        "chosen": manifest.multi_label,
        "accepted": manifest.abstains,
        "embedding": manifest.kind == "embeddings",
    }
    return {name for name, present in optional.items() if present}
