"""Holds an export to `--max-size`: it refuses a hopeless limit before training, and shrinks the model after it."""

import itertools
import math
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ....config import progress
from ....config.errors import InputError
from ....config.sections.classifier import ClassifierSettings
from ....formats.records.digests import GRAPH
from ....formats.records.manifest import ClassifierManifest
from ....transforms.feature_graph import FeatureGraph
from ..calibrator import Calibrator
from ..ensemble import Ensemble
from ..network import Network
from ..networks.parts.ngram_network import NgramNetwork
from ..saved_network import SavedNetwork
from ..selection import auto
from ..selection.calibration import Calibration
from ..selection.off_topic import Subspace
from ..selection.with_encoder import frozen_candidate
from ..training.rows import LabelledRows
from ..training.trainer import NetworkTrainer
from .allotment import Allotter, Target
from .chooser import Choice, Chooser
from .encoders import EncoderNetwork, EncoderShrinker
from .ladder import Ladder
from .ngrams import NgramLadder
from .outcome import Outcome
from .sequences import SequenceLadder
from .sizes import in_words, published_size, rounded_up
from .small_export import SmallExporter
from .vocabulary import WordFile

NGRAM = "ngram"
WORDS_SHARE, WORDS_SHARE_FOR_OFF_TOPIC = 0.08, 0.25
MOST_UNUSED_SHARE, MOST_TRIES_TO_FILL = 0.015, 3
"""If a wrong guess leaves more of the limit unused than this, the export is written again."""
GRAIN = 2048
"""The room is a multiple of this, so that a path or a name of another length does not change the model."""
NOTES_BYTES = 8000
"""For what training adds to a manifest."""
MOST_OTHER_GRAPH_BYTES = 500_000
"""Beside the Transform's graph and the weights. A limit that has room for so much needs no trial export."""
COMPACTED_SHARE = 0.7
"""About what is left of the Transform's graph in a compact one."""
TRIAL_ROWS = 100
MOST_COMPARED_ROWS, MOST_COMPARED_LOGITS = 2000, 300_000


@dataclass(frozen=True)
class SizeLimit:
    """One run's limit, and what it needs to write an export."""

    max_size: int
    trainer: NetworkTrainer
    settings: ClassifierSettings
    features: FeatureGraph
    transform_graph: str

    def check(self, rows: LabelledRows, validation: LabelledRows, tokens: int, manifest: ClassifierManifest) -> None:
        """Raise an InputError if no useful model could fit. It goes by a real export of an untrained one."""
        name, untrained = self._smallest_untrained(rows, tokens)
        needed = int(untrained.least_bytes() / (1 - self._words_share)) + NOTES_BYTES
        if self.max_size >= self._transform_bytes + MOST_OTHER_GRAPH_BYTES + needed:
            return

        if isinstance(untrained, Ladder):
            rung = untrained.rungs - 1
            ladders, choice = {name: untrained}, Choice({name: rung}, None, untrained.words(rung))
        else:
            ladders, choice = {}, Choice({}, untrained.shrunk(), 0)
        builder = self.trainer.builder
        count, _ = (builder.encoder.validation if builder.encoder else validation).first(TRIAL_ROWS).totals()
        exporter = self._exporter(ladders, Calibrator(builder, self.settings, validation, count))
        with tempfile.TemporaryDirectory(dir=self.trainer.folder) as scratch:
            export = Path(scratch, "export")
            (small,), _ = exporter.write(choice, export)
            manifest.write(export)
            overhead = published_size(export) - small.size
        if self.max_size < (least := rounded_up(_in_grains(overhead) + needed)):
            raise self._too_small(least)

    def shrink(self, ensemble: Ensemble, manifest: ClassifierManifest, export: Path) -> None:
        """If the export in this folder is too large, put a smaller one in its place, with a manifest that says so."""
        if (full_size := published_size(export)) <= self.max_size:
            return
        progress.advance(1, f"shrinking to {in_words(self.max_size)}")
        chooser = self._chooser(ensemble)
        exporter = self._exporter(chooser.ladders, ensemble.calibrator)

        def write(choice: Choice) -> int:
            networks, calibrated = exporter.write(choice, export)
            names = [*choice.rungs, *([ensemble.kept[-1].name] if choice.encoder else [])]
            summaries = {name: network.summary for name, network in zip(names, networks, strict=True)}
            words = choice.words, self._word_file.words
            is_idle = bool(self.trainer.builder.encoder and not choice.encoder)
            small = Outcome(ensemble, full_size, self.max_size, calibrated, summaries, words, is_idle)
            small.manifest(manifest, self.max_size).write(export)
            small.manifest(manifest, published_size(export)).write(export)  # it is of nearly the same length
            return published_size(export)

        # Only a real export shows what the graph and the other files take, so the first try goes by a guess.
        overhead = _in_grains(self._guessed_overhead(manifest))
        for attempt in itertools.count(1):
            fitting = chooser.within(self.max_size - overhead)
            choice = fitting or chooser.smallest()
            size = write(choice)
            if size > self.max_size and not fitting:
                raise self._too_small(rounded_up(size + NOTES_BYTES), is_trained=True)
            measured, is_patient = _in_grains(size - chooser.size(choice)), attempt < MOST_TRIES_TO_FILL
            wastes_room = overhead - measured > MOST_UNUSED_SHARE * self.max_size
            if size <= self.max_size and not (wastes_room and is_patient):
                return
            overhead = measured if is_patient else max(measured, overhead + GRAIN)

    def _smallest_untrained(self, rows: LabelledRows, tokens: int) -> tuple[str, Ladder | EncoderShrinker]:
        """Of the networks that the run is sure to train, the name and ladder of the one that shrinks furthest."""
        builder, encoder = self.trainer.builder, self.trainer.builder.encoder
        if encoder and not encoder.settings.blend:
            frozen = frozen_candidate(encoder, self.settings)
            head, _ = builder.build(frozen.settings, frozen.rows.first(TRIAL_ROWS))
            assert isinstance(head, EncoderNetwork)
            return frozen.name, EncoderShrinker(self.trainer, self.settings, (head, None), (head, None), TRIAL_ROWS)
        candidates = list(auto.candidates(self.settings, builder.has_vectors, tokens).items())
        first_ngram_model = [(name, own) for name, own in candidates if own.model == NGRAM][:1]
        ladders = []
        for name, settings in first_ngram_model or candidates:
            network, _ = builder.build(settings, rows.first(TRIAL_ROWS))
            ladders.append((name, self._ladder(network, network)))
        return min(ladders, key=lambda named: named[1].least_bytes() + named[1].graph_bytes)

    @cached_property
    def _word_file(self) -> WordFile:
        return WordFile(self.transform_graph)

    @property
    def _words_share(self) -> float:
        return WORDS_SHARE_FOR_OFF_TOPIC if self.settings.off_topic else WORDS_SHARE

    @property
    def _transform_bytes(self) -> int:
        return Path(self.transform_graph, "transform_fn", GRAPH).stat().st_size

    def _guessed_overhead(self, manifest: ClassifierManifest) -> int:
        return rounded_up(self._transform_bytes * COMPACTED_SHARE) + len(manifest.model_dump_json(indent=1))

    def _exporter(self, ladders: Mapping[str, Ladder], calibrator: Calibrator) -> SmallExporter:
        return SmallExporter(ladders, calibrator, self.features, self._word_file)

    def _ladder(self, judged: Network, exported: Network) -> Ladder:
        if isinstance(judged, NgramNetwork) and isinstance(exported, NgramNetwork):
            return NgramLadder(judged, exported, self.trainer.builder.task)
        return SequenceLadder(judged, exported, self.trainer.builder.task)

    def _chooser(self, ensemble: Ensemble) -> Chooser:
        builder, reserves, shrinker = self.trainer.builder, _reserves(ensemble), None
        ladders: dict[str, Ladder] = {}
        pairs = [*zip(ensemble.judged, ensemble.networks, strict=True), *((own, own) for own in reserves)]
        for saved, refit in pairs:
            judged = builder.load(saved)
            exported = judged if refit is saved else builder.load(refit)
            if isinstance(judged, EncoderNetwork) and isinstance(exported, EncoderNetwork):
                before, after = _subspace(ensemble.calibrated.calibration), _subspace(ensemble.calibration)
                rows = ensemble.calibrator.row_count
                shrinker = EncoderShrinker(self.trainer, self.settings, (judged, before), (exported, after), rows)
            else:
                ladders[saved.record.name] = self._ladder(judged, exported)

        count = min(MOST_COMPARED_ROWS, MOST_COMPARED_LOGITS // len(builder.task.labels), ensemble.calibrator.row_count)
        logits = ensemble.calibration.blend.logits(np.stack([own.validation_logits[:count] for own in ensemble.judged]))
        target = Target(logits, builder.task.multi_label)
        allotter = Allotter(ladders, self._word_file, target, ensemble.calibrator.validation.first(count))
        names = [saved.record.name for saved in reserves]
        return Chooser(ladders, names, shrinker, allotter, self._word_file, self._words_share)

    def _too_small(self, least: int, is_trained: bool = False) -> InputError:
        encoder = self.trainer.builder.encoder
        if encoder:
            other_way = " Without --encoder, it can be far smaller."
        else:
            has_ngrams = bool(self.trainer.builder.ngram_features)
            other_way = "" if has_ngrams else " With --model ngram, it can be smaller."
        kept = " That run will not have to train again." if is_trained else ""
        return InputError(
            f"--max-size {in_words(self.max_size)} is too small for this model. "
            f"The least that works is --max-size {in_words(least)}.{kept}{other_way}"
        )


def _reserves(ensemble: Ensemble) -> list[SavedNetwork]:
    """The first n-gram model that was tried, if none was kept. No other kind of network shrinks as far."""
    if any(record.settings.model == NGRAM for record in ensemble.kept):
        return []
    return [saved for saved in ensemble.trained if saved.record.settings.model == NGRAM][:1]


def _subspace(calibration: Calibration) -> Subspace | None:
    return calibration.fit.subspace if calibration.fit else None


def _in_grains(size: int) -> int:
    return math.ceil(size / GRAIN) * GRAIN
