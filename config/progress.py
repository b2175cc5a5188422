"""How a step tells the user what it is doing, from whichever process it runs in."""

import json
import logging
import os
from pathlib import Path

EVENTS_FILE = "TEXTMILL_EVENTS"
"""The environment variable that names the file which the waiting command follows."""


def emit(kind: str, **fields: object) -> None:
    line = json.dumps({"kind": kind, **fields})
    if path := os.environ.get(EVENTS_FILE):
        with Path(path).open("a", encoding="utf-8") as events:
            events.write(line + "\n")
    else:
        logging.getLogger("textmill").info(line)


def advance(fraction: float, detail: str = "") -> None:
    """Move the running step's bar. Call it a few times a second at most."""
    emit("advance", fraction=fraction, detail=detail)


def note(sentence: str) -> None:
    """Show one sentence under the running step."""
    emit("note", detail=sentence)
