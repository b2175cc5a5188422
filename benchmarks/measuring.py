"""What the benchmarks share: running a command under a clock, and reading the data sets."""

import contextlib
import csv
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

TEXTMILL = Path(sys.executable).with_name("textmill")
csv.field_size_limit(10**8)


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_mb: float
    """Of the process and its children together, with the libraries that they share counted once."""
    output: str
    step_peaks_mb: dict[str, float] = field(default_factory=dict)
    """The peak during each step, if the command runs a pipeline."""

    @property
    def json(self) -> Any:
        return json.loads(self.output.splitlines()[-1])


def measure(*command: object, statuses: Sequence[int] = (0,)) -> Measured:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile() as errors:
        start, samples, error_sizes = time.perf_counter(), [0], []
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=errors)
        while True:
            with contextlib.suppress(psutil.TimeoutExpired):
                status = process.wait(0.2)
                break
            with contextlib.suppress(psutil.Error):
                uses = [one.memory_info() for one in (process, *process.children(recursive=True))]
                shared = [getattr(use, "shared", 0) for use in uses]  # only Linux tells
                samples.append(sum(use.rss for use in uses) - sum(shared) + max(shared))
                error_sizes.append(os.fstat(errors.fileno()).st_size)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status not in statuses:
            sys.stderr.write(errors.read()[-3000:].decode(errors="replace"))
            raise subprocess.CalledProcessError(status, command)
        # For an instant after it is forked, a process shows its parent's pages as its own. So a peak must last.
        lasting_mb = [min(pair) / 1e6 for pair in itertools.pairwise(samples)]
        step_peaks = _peaks_by_step(errors.read(), zip(error_sizes, lasting_mb, strict=True))
        return Measured(seconds, max(lasting_mb, default=0), output.read(), step_peaks)


def _peaks_by_step(errors: bytes, samples: Iterable[tuple[int, float]]) -> dict[str, float]:
    """Give each sample of memory, taken when so many bytes of `errors` were written, to the step that had started."""
    starts = [(line.start(), line[1].decode()) for line in re.finditer(rb"(?m)^  (\w+) +started$", errors)]
    peaks: dict[str, float] = {}
    for written, memory in samples:
        if started := [step for place, step in starts if place < written]:
            peaks[started[-1]] = max(peaks.get(started[-1], 0), memory)
    return peaks


def train(data: Path, out: Path, *options: object) -> Measured:
    return measure(TEXTMILL, "train", data, "--out", out, "--json", *options, statuses=(0, 3))


def read_csv(path: Path) -> tuple[list[str], list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def write_csv(path: Path, rows: Iterable[tuple[str, str]]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("text", "label"))
        writer.writerows(rows)
    return path
