"""The whole pipeline beside the same one from TFX's stock components.

python benchmarks/stock.py DATA [SET...]
"""

import json
import random
import sys
import tempfile
from pathlib import Path

from measuring import Measured, measure, read_csv, train, write_csv

HERE = Path(__file__).parent


def show(name: str, run: Measured, accuracy: float) -> None:
    print(f"{name:20}{run.seconds:7.1f} s{run.peak_mb:7,.0f} MB  accuracy {accuracy:.3f}", flush=True)


def race(data: Path, out: Path) -> None:
    rows = [row for split in ("train", "test") for row in zip(*read_csv(data / f"{split}.csv"), strict=True)]
    random.Random(0).shuffle(rows)
    table = write_csv(out / "data/rows.csv", ((text, str(int(label in ("pos", "1")))) for text, label in rows))
    ours = train(table, out / "ours", "--config", HERE / "stock-tfx.yaml")
    show(f"{data.name}: textmill", ours, ours.json["metrics"]["accuracy"])
    theirs = measure(sys.executable, HERE / "stock_tfx/run.py", table.parent, out / "stock")
    score = next(json.loads(line) for line in theirs.output.splitlines() if line.startswith('{"accuracy"'))
    show(f"{data.name}: stock TFX", theirs, score["accuracy"])
    print(f"{data.name}: {theirs.seconds / ours.seconds:.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[2:] or ["mr", "imdb"]:
            race(Path(sys.argv[1], name), Path(scratch, name))
