"""How often the gate's rules on scores refuse an equally good retrain, and pass one that is worse.

    python benchmarks/gate_simulation.py [ROWS ...]

The served model is right on 88% of the rows, and the two models differ in being right on 8% of them. The last column
takes the worst case of that share, 3% (where the candidate only loses rows) and 20%.
"""

import sys

import numpy as np
from scipy import sparse

from textmill.components.gate import score_rules
from textmill.config.sections.gate import GateSettings
from textmill.formats.records.verdict import Memory
from textmill.models.outcomes import Outcomes

TRIALS, ACCURACY, DISAGREEMENT = 1000, 0.88, 0.08
TEST_ROWS = (30, 100, 200, 500, 1000, 10_000)
OTHER_DISAGREEMENTS = (0.03, 0.2)
BOTH_RIGHT, LOST, GAINED, BOTH_WRONG = range(4)


def is_refused(
    rows: int, classes: int, drop: float, disagreement: float, risky: bool, random: np.random.Generator
) -> bool:
    lost, gained = (disagreement + drop) / 2, (disagreement - drop) / 2
    case = random.choice(4, rows, p=[ACCURACY - lost, lost, gained, 1 - ACCURACY - gained])
    truth = random.integers(classes, size=rows)
    mistake = (truth + random.integers(1, classes, rows)) % classes
    marks, labels = sparse.eye_array(classes, dtype=np.int8, format="csr"), list(map(str, range(classes)))

    def outcomes(also_right: int) -> Outcomes:
        top = np.where(np.isin(case, [BOTH_RIGHT, also_right]), truth, mistake)
        return Outcomes(labels, marks[truth], marks[top], top, np.ones(rows), np.ones(rows, bool))

    contests = [
        score_rules.Contest(outcomes(LOST), outcomes(GAINED), ["accuracy", "macro_f1"], "rows", needs_proof=risky)
    ]
    settings = GateSettings()
    falls = score_rules.worse_scores(contests, Memory(), [], settings)
    return any(falls) or any(score_rules.collapsed_classes(contests, settings))


def row(rows: int, random: np.random.Generator) -> list[str]:
    """Each cell is for 2 classes, then 20."""

    def refused(drop: float, risky: bool, disagreement: float = DISAGREEMENT) -> np.ndarray:
        trials = [[is_refused(rows, n, drop, disagreement, risky, random) for n in (2, 20)] for _ in range(TRIALS)]
        return np.mean(trials, 0)

    routine = [refused(0, risky=False), 1 - refused(0.03, risky=False), 1 - refused(0.08, risky=False)]
    risky = [refused(0, risky=True), 1 - refused(0.03, risky=True)]
    worst = np.max([risky[1], *(1 - refused(0.03, True, share) for share in OTHER_DISAGREEMENTS)], 0)
    return [f"{rows:,}", *(f"{two:.1%}, {twenty:.1%}" for two, twenty in (*routine, *risky, worst))]


if __name__ == "__main__":
    print("Test rows | Routine night: refuses equal | passes 3 points worse | passes 8 points worse", end=" | ")
    print("Risky change: refuses equal | passes 3 points worse | worst case")
    for rows in map(int, sys.argv[1:] or TEST_ROWS):
        print(" | ".join(row(rows, np.random.default_rng(rows))), flush=True)
