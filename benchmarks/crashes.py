"""Kills a retraining at 30 moments, then fills the disk during a push. The served model must answer throughout.

python benchmarks/crashes.py DATA            the kills, and Ctrl-C
unshare --map-root-user --mount python benchmarks/crashes.py DATA full-disk
"""

import contextlib
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from measuring import TEXTMILL, measure, train

from textmill.serving import probe
from textmill.serving.store import Store

MOMENTS = 30
QUICK = ["--model", "ngram", "--force"]


def check_served(out: Path) -> None:
    versions = Store(out, "classifier").versions()
    assert versions and probe.failure(versions[-1].path) is None


def stop(table: Path, out: Path, options: list[str], step: str, delay: float, sent: signal.Signals) -> float:
    """Signals a run `delay` seconds after `step` starts. Returns the time until its last process had ended."""
    command = [TEXTMILL, "train", table, "--out", out, *QUICK, *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr or [] if line.split()[:2] == [step, "started"])
        time.sleep(delay)
        family, start = psutil.Process(run.pid).children(recursive=True), time.perf_counter()
        run.send_signal(sent)
    for child in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            while child.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.01)
    return time.perf_counter() - start


def kills(table: Path, out: Path) -> None:
    seconds = {step: own["seconds"] for step, own in train(table, out, *QUICK).json["steps"].items()}
    changed = {"text_ingest": "data.max_classes", "transform": "text.vocabulary_size"}
    slowest = 0.0
    for moment in range(MOMENTS):
        step, part = list(seconds)[moment * len(seconds) // MOMENTS], moment * len(seconds) % MOMENTS / MOMENTS
        options = ["--set", f"{changed.get(step, 'runtime.seed')}={1000 + moment}"]  # so that the step has work to do
        slowest = max(slowest, stop(table, out, options, step, part * seconds[step], signal.SIGKILL))
        check_served(out)
    last = train(table, out, *QUICK, *options).json
    reused = [step for step, own in last["steps"].items() if own["cached"]]
    print(f"{MOMENTS} kills each left a working version, and no process after {slowest:.2f} s")
    print(f"The next run: {last['outcome']}, reusing {reused}")
    stopping = stop(table, out, ["--set", "runtime.seed=1"], "classifier_trainer", 1, signal.SIGINT)
    print(f"Ctrl-C stopped everything in {stopping:.2f} s")


def full_disk(table: Path, out: Path) -> None:
    serving = train(table, out, *QUICK).json["model_dir"]
    size, folder = sum(file.stat().st_size for file in Path(serving).rglob("*")), out / "serving"
    saved = shutil.copytree(folder, out.parent / "saved")
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size * 3 // 2}", "tmpfs", folder], check=True)
    shutil.copytree(saved, folder, dirs_exist_ok=True)
    measure(TEXTMILL, "train", table, "--out", out, *QUICK, "--set", "runtime.seed=1", statuses=[2])
    check_served(out)
    subprocess.run(["umount", folder], check=True)
    print(
        "A full disk left version 1 serving; with room again:",
        train(table, out, *QUICK, "--set", "runtime.seed=1").json["outcome"],
    )


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # else a background job's commands ignore Ctrl-C
    with tempfile.TemporaryDirectory() as scratch:
        (full_disk if sys.argv[2:] else kills)(Path(sys.argv[1], "trec/test.csv"), Path(scratch, "out"))
