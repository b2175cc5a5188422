"""How often the gate refuses an equally good retrain, and passes one that is 3 points worse.

    python benchmarks/gate_simulation.py

The served model is right on 88% of the rows, and the two models differ in being right on 8% of them.
"""

import numpy as np
from scipy import sparse

from textmill.components.gate import rules
from textmill.components.gate.statistics import Change
from textmill.config.sections.gate import GateSettings
from textmill.models.outcomes import Outcomes

TRIALS, ACCURACY, DISAGREEMENT = 1000, 0.88, 0.08


def is_refused(rows: int, classes: int, drop: float, random: np.random.Generator) -> bool:
    lost, gained = (DISAGREEMENT + drop) / 2, (DISAGREEMENT - drop) / 2
    case = random.choice(4, rows, p=[ACCURACY - lost, lost, gained, 1 - ACCURACY - gained])
    truth = random.integers(classes, size=rows)
    mistake = (truth + random.integers(1, classes, rows)) % classes
    marks, labels, sure = (
        sparse.eye_array(classes, dtype=np.int8, format="csr"),
        list(map(str, range(classes))),
        np.ones(rows),
    )
    served, candidate = (
        Outcomes(labels, marks[truth], marks[answers], answers, sure, sure)
        for answers in (np.where(case < 2, truth, mistake), np.where(case % 2 == 0, truth, mistake))
    )
    changes, settings = (
        {metric: Change.in_metric(served, candidate, metric) for metric in ("accuracy", "macro_f1")},
        GateSettings(),
    )
    return any(rules.worse_scores(changes, {}, settings)) or any(rules.collapsed_classes(served, candidate, settings))


if __name__ == "__main__":
    random = np.random.default_rng(0)
    for rows in (200, 1000, 10_000):
        for classes in (2, 20):
            equal, worse = (
                np.mean([is_refused(rows, classes, drop, random) for _ in range(TRIALS)]) for drop in (0, 0.03)
            )
            print(
                f"{rows:6,} rows, {classes:2} classes: refuses {equal:.1%} equal, passes {1 - worse:.1%} worse",
                flush=True,
            )
