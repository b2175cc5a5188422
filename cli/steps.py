"""A live line for each step of a run: bars in a terminal, plain lines in a log."""

import contextlib
import time
from collections.abc import Iterator

from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from ..pipeline.runner.local import Event, Listener
from .output import console, printable, say

LOG_EVERY_SECONDS = 10


class _StepDisplay:
    """Listens to a run's events and shows them. A step's notes wait until its own line is printed."""

    def __init__(self, bar: Progress, verbose: bool) -> None:
        self.bar, self.verbose = bar, verbose
        self.task = bar.add_task("starting", total=None, detail="loading TensorFlow and TFX")
        self.step, self.last_line = "", 0.0
        self.notes: list[str] = []

    def __call__(self, event: Event) -> None:
        match event["kind"]:
            case "start":
                self.step = event["step"]
                self.bar.remove_task(self.task)
                self.task = self.bar.add_task(self.step, total=None, detail="")
                self._log("started")
            case "advance":
                # The total is just over 1, as rich stops the clock and the spinner of a bar that is full.
                self.bar.update(self.task, total=1.001, completed=event["fraction"], detail=printable(event["detail"]))
                if time.monotonic() - self.last_line > LOG_EVERY_SECONDS:
                    self._log(f"{event['fraction']:.0%} {event['detail']}")
            case "note" if event["detail"] not in self.notes:
                self.notes.append(event["detail"])
            case "finish":
                took = "reused" if event["cached"] else f"{event['seconds']:.1f} s"
                self._print(f"✓ {self.step:<19}{took}", "green")
                while self.notes:
                    self._print(f"    {self.notes.pop(0)}", "dim")
            case "log" if self.verbose:
                self._print(event["line"], "dim")

    def _print(self, line: str, style: str) -> None:
        self.bar.console.print(printable(line), style=style)

    def _log(self, detail: str) -> None:
        """Write a plain line of progress, where there is no terminal to draw a bar in."""
        self.last_line = time.monotonic()
        if self.bar.disable:
            say(f"  {self.step:<19}{detail}", stderr=True)


@contextlib.contextmanager
def show_steps(verbose: bool) -> Iterator[Listener]:
    """Give a listener that shows a run's progress on stderr until the block ends."""
    stderr = console(stderr=True)
    name, detail = (TextColumn(text, markup=False) for text in ("{task.description:<18}", "{task.fields[detail]}"))
    columns = SpinnerColumn(), name, BarColumn(20), TimeElapsedColumn(), detail
    bar = Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal, refresh_per_second=5)
    with contextlib.nullcontext() if bar.disable else bar:
        yield _StepDisplay(bar, verbose)
