"""Waits that fail the test when their time is up."""

import time

import psutil
import pytest

LIMIT_SECONDS = 120


def wait_until(condition, what, seconds=LIMIT_SECONDS):
    """Return the first true value of `condition()`. `what` ends the sentence "Waited in vain for ..."."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"Waited {seconds} s in vain for {what}.")
        time.sleep(0.005)
    return value


def wait_for_end(processes, seconds=30):
    """Wait until each of these `psutil.Process`es has ended."""
    wait_until(lambda: all(map(_has_ended, processes)), f"the end of {processes}", seconds)


def _has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
