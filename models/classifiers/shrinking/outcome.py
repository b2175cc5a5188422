"""What a small export's manifest says of it, and so what the run tells the user."""

from collections.abc import Mapping
from dataclasses import dataclass

from ....config.messages import listing
from ....formats.records.manifest import ClassifierManifest
from ..calibrator import Calibrated
from ..ensemble import Ensemble
from .sizes import in_words


@dataclass(frozen=True)
class Outcome:
    """A small model beside the full one."""

    full: Ensemble
    full_size: int
    max_size: int
    calibrated: Calibrated
    summaries: Mapping[str, str]
    """For each network that it has, by name."""
    words: tuple[int, int]
    """In its vocabulary, and in the whole one."""
    has_idle_tokenizer: bool

    def manifest(self, full: ClassifierManifest, size: int) -> ClassifierManifest:
        """The full model's manifest, changed to describe the small one, which takes `size` bytes."""
        records, calibration = {record.name: record for record in self.full.tried}, self.calibrated.calibration
        still_true = [note for note in full.training.notes if note not in self.full.calibrated.notes]
        training = {
            "model": "+".join(self.summaries),
            "history": {name: records[name].history for name in self.summaries},
            "notes": [*still_true, self._cost(size), self._changes(), *self.calibrated.notes],
            "validation": dict.fromkeys(full.training.validation, self.calibrated.score),
        }
        return full.model_copy(
            update={"fit": calibration.fit_levels, "training": full.training.model_copy(update=training)}
        )

    def _cost(self, size: int) -> str:
        before, after = self.full.validation_score, self.calibrated.score
        return (
            f"To fit {in_words(self.max_size)}, the model went from {in_words(self.full_size)} to {in_words(size)}, "
            f"and its {self.full.calibrator.metric_name} from {before:.1%} to {after:.1%}."
        )

    def _changes(self) -> str:
        parts = [f"{name} {summary}" for name, summary in self.summaries.items()]
        parts.append("the vocabulary keeps {:,} of its {:,} words".format(*self.words))
        if dropped := [record.name for record in self.full.kept if record.name not in self.summaries]:
            parts.append(f"{listing(dropped)} {'is' if len(dropped) == 1 else 'are'} left out")
        advice = " The encoder's tokeniser still takes room, so leave out --encoder." * self.has_idle_tokenizer
        return f"Weights have at most 8 bits: {'; '.join(parts)}.{advice}"
