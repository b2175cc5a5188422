"""The whole `train` command as the data grows, on short rows spliced from MR's sentences.

    python benchmarks/scale.py DATA [--rows N ...] [--fasttext] [--second-night] [--answers] [--set KEY=VALUE ...]

Each size prints its lines as soon as it is done. Workspaces go in the temporary folder, which TMPDIR moves.
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measuring import TEXTMILL, Measured, measure, read_csv, train, write_csv

BEAM_STEPS = ("text_ingest", "transform", "evaluator")
ESTIMATED_ROWS, ESTIMATED_WORKERS = 100_000_000, 16
SECOND_NIGHT_GROWTH = 1.01


def short_rows(data: Path, count: int) -> Iterator[tuple[str, str]]:
    """Halves of two MR sentences with the same label, so that nearly every row is new. More rows begin the same."""
    chance, by_label = random.Random(0), {"neg": [], "pos": []}
    for text, label in zip(*read_csv(data / "mr/train.csv"), strict=True):
        by_label[label].append(text.split())
    for _ in range(count):
        label = chance.choice(("neg", "pos"))
        first, second = chance.choices(by_label[label], k=2)
        yield " ".join(first[: len(first) // 2] + second[len(second) // 2 :]), label


def show(name: str, seconds: float, peak_mb: float | None = None, more: str = "") -> None:
    memory = "" if peak_mb is None else f"{peak_mb:,.0f} MB"
    print(f"{name:44}{seconds:9.1f} s{memory:>10}  {more}", flush=True)


def step_seconds(run: Measured) -> dict[str, float]:
    """Each step's time, and last what is left of the command's."""
    steps = {name: step["seconds"] for name, step in run.json["steps"].items()}
    return steps | {"start-up and report": run.seconds - sum(steps.values())}


def show_run(name: str, run: Measured) -> None:
    accuracy = run.json["metrics"]["accuracy"]
    show(name, run.seconds, run.peak_mb, f"{run.json['outcome']}; {accuracy:.2%} on its own test rows")
    for step, seconds in step_seconds(run).items():
        show(f"  {step}", seconds, run.step_peaks_mb.get(step))


def compare_with_fasttext(data: Path, table: Path, ours: Measured) -> None:
    from peers import timed_fasttext

    predict, seconds = timed_fasttext(*read_csv(table))
    texts, labels = read_csv(data / "mr/test.csv")
    accuracy = sum(map(str.__eq__, predict(texts), labels)) / len(labels)
    more = f"{accuracy:.2%} on MR's test file; our whole command takes {ours.seconds / seconds:.2f}x as long"
    show("  fastText's training", seconds, more=more)


def measure_size(rows: int, arguments: argparse.Namespace, folder: Path) -> Measured:
    data, workspace = arguments.data, folder / "workspace"
    options = [word for setting in arguments.set for word in ("--set", setting)]
    table = write_csv(folder / "rows.csv", short_rows(data, rows))
    run = train(table, workspace, *options)
    show_run(f"train, {rows:,} rows", run)
    stored = sum(file.stat().st_size for file in workspace.rglob("*") if file.is_file())
    print(f"  The workspace holds {stored / 1e9:.2f} GB.", flush=True)
    if run.json["version"]:
        # The spliced test rows share their halves with training rows. These sentences share none.
        unseen = measure(TEXTMILL, "evaluate", workspace, data / "mr/test.csv", "--json")
        print(f"  It scores {unseen.json['metrics']['accuracy']:.2%} on MR's test file.", flush=True)
    if arguments.fasttext:
        compare_with_fasttext(data, table, run)
    if arguments.answers:
        for words in (["predict", workspace, "--input", table], ["evaluate", workspace, table]):
            answered = measure(TEXTMILL, *words)
            show(f"  {words[0]}", answered.seconds, answered.peak_mb)
    if arguments.second_night:
        write_csv(table, short_rows(data, round(rows * SECOND_NIGHT_GROWTH)))
        show_run("train again, with 1% more rows", train(table, workspace, *options))
    return run


def show_growth(runs: dict[int, Measured]) -> None:
    """Compare the two largest sizes, and carry each step's line through them on to ESTIMATED_ROWS."""
    (few, small), (many, large) = sorted(runs.items())[-2:]
    print(
        f"\n{many / few:g}x the rows take {large.seconds / small.seconds:.2f}x the time "
        f"and {large.peak_mb / small.peak_mb:.2f}x the memory.\n\n"
        f"An ESTIMATE, not a measurement, for {ESTIMATED_ROWS:,} rows on {ESTIMATED_WORKERS} workers like this machine."
        " It assumes that Beam's steps divide evenly, and that training stays on one machine."
    )
    before, total = step_seconds(small), 0.0
    for step, seconds in step_seconds(large).items():
        per_row = max(0, seconds - before[step]) / (many - few)
        fixed = max(0, seconds - per_row * many)
        estimate = fixed + per_row * ESTIMATED_ROWS / (ESTIMATED_WORKERS if step in BEAM_STEPS else 1)
        total += estimate
        show(f"  {step}", estimate)
    show("  in all, estimated", total)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--fasttext", action="store_true", help="also time fastText's training on the same file")
    parser.add_argument("--second-night", action="store_true", help="also train again, against the served version")
    parser.add_argument("--answers", action="store_true", help="also time predict and evaluate on the same file")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="settings for train")
    arguments, runs = parser.parse_args(), {}
    for rows in arguments.rows:
        with tempfile.TemporaryDirectory() as scratch:
            runs[rows] = measure_size(rows, arguments, Path(scratch))
    if len(runs) > 1:
        show_growth(runs)
