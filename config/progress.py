"""How a step tells the user what it is doing, from whichever process it runs in."""

import json
import logging
import os

FOLLOWED = "TEXTMILL_FOLLOWED"
"""The environment variable that is set when a command is reading this process's output."""
MARK = "\x1etextmill "
"""Starts each event in the output, to set it apart from the frameworks' log lines."""


def emit(kind: str, **fields: object) -> None:
    """Send an event to the command that follows this process or, if none does, to the `textmill` logger."""
    line = json.dumps({"kind": kind, **fields})
    if os.environ.get(FOLLOWED):
        os.write(1, f"{MARK}{line}\n".encode())
    else:
        logging.getLogger("textmill").info(line)


def advance(fraction: float, detail: str = "") -> None:
    """Move the running step's bar. Call it a few times a second at most."""
    emit("advance", fraction=fraction, detail=detail)


def note(sentence: str) -> None:
    """Show one sentence under the running step."""
    emit("note", detail=sentence)
