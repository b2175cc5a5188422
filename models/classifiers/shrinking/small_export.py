"""Writes the export of shrunken networks: calibrated anew, with a short vocabulary and a compact graph."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ....transforms.feature_graph import FeatureGraph
from ..calibrator import Calibrated, Calibrator
from ..export import write_export
from .chooser import Choice
from .encoders import packed_subspace
from .graph import compact_graph
from .ladder import Ladder, SmallNetwork
from .vocabulary import WordFile


@dataclass(frozen=True)
class SmallExporter:
    ladders: Mapping[str, Ladder]
    calibrator: Calibrator
    features: FeatureGraph
    word_file: WordFile

    def write(self, choice: Choice, export: Path) -> tuple[list[SmallNetwork], Calibrated]:
        """Put all but the manifest in place of whatever the folder holds. An encoder is the last of the networks."""
        validation = self.word_file.as_read_with(choice.words, self.calibrator.judged_rows)
        networks = [self.ladders[name].small(rung) for name, rung in choice.rungs.items()]
        logits = [self.ladders[name].logits(rung, validation) for name, rung in choice.rungs.items()]
        if encoder := choice.encoder:
            networks.append(encoder.network)
            logits.append(encoder.logits)
        calibrated = replace(self.calibrator, validation=validation).calibrated(
            np.stack(logits), encoder.view if encoder else None
        )

        calibration = calibrated.calibration
        if encoder and calibration.fit and calibration.fit.subspace:
            subspace, unpacker = packed_subspace(encoder.exported_subspace or calibration.fit.subspace)
            calibration = replace(calibration, fit=replace(calibration.fit, subspace=subspace))
            networks[-1] = replace(encoder.network, lookups=[unpacker])
        shutil.rmtree(export, ignore_errors=True)
        write_export(networks, calibration, self.calibrator.builder.task, self.features, export)
        self.word_file.write(export, choice.words)
        compact_graph(export)
        return networks, calibrated
