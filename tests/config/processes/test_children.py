import signal
import subprocess
import sys

import pytest

from textmill.config.processes import children

CHILD = """
import subprocess, sys, time
from textmill.config.processes import children
request = children.follow_parent()
subprocess.Popen(["sleep", "120"])
print("started", flush=True)
print(request.result(), end="", flush=True)
time.sleep(120)
"""
PARENT = """
import sys, time
from textmill.config.processes import children
with children.python_child("a_child") as child:
    if sys.argv[1]:
        children.send_request(child, sys.argv[1])
    time.sleep(120)
"""


@pytest.fixture(autouse=True)
def child_module(tmp_path, monkeypatch):
    (tmp_path / "a_child.py").write_text(CHILD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))


def test_a_child_gets_its_request_and_ends_with_the_block_along_with_what_it_started():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        with children.python_child("a_child", stdout=reader.stdin) as child:
            children.send_request(child, "déjà vu")
            assert [reader.stdout.readline().decode() for _ in range(2)] == ["started\n", "déjà vu\n"]
        reader.communicate(timeout=60)  # the pipe stays open while the child or its own child lives
    assert child.returncode == -signal.SIGKILL


@pytest.mark.parametrize("request_line", ["work", ""], ids=["at work", "before its request"])
def test_a_child_and_what_it_started_die_with_a_killed_parent(request_line):
    with subprocess.Popen([sys.executable, "-P", "-c", PARENT, request_line], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"started\n"
        if request_line:
            assert parent.stdout.readline() == b"work\n"
        parent.kill()
        parent.communicate(timeout=60)


def test_a_request_to_a_dead_child_leaves_its_status_to_be_read():
    with children.python_child("no_such_module", stderr=subprocess.DEVNULL) as child:
        child.wait(60)
        children.send_request(child, "too late")
    assert child.returncode == 1


@pytest.mark.parametrize(("on_term", "grace_seconds", "status"), [("exit 7", 60, 7), ("", 0.05, -signal.SIGKILL)])
def test_a_command_may_stop_by_itself_before_it_is_killed(on_term, grace_seconds, status):
    command = ["sh", "-c", f"trap '{on_term}' TERM; echo ready; while :; do sleep 0.05; done"]
    with children.supervised(command, grace_seconds, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
    assert child.returncode == status


def test_a_child_that_was_started_ahead_is_used_once():
    started = []

    def start():
        started.append(children.supervised([sys.executable, "-c", "input()"], stdin=subprocess.PIPE))
        return started[-1]

    early = children.EarlyChild(start)
    early.start_ahead()
    with early.running() as first:
        assert len(started) == 1 and first.poll() is None
    with early.running() as second:
        assert first.poll() is not None and second.poll() is None
