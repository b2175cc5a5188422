import socket
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def own_network():
    """For servers that may listen on, or look for, other interfaces than loopback."""
    outside = [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))]
    assert not outside, "Run these tests with: make test-cluster"


@pytest.fixture(scope="session")
def older_python():
    """An interpreter that has older-libraries.txt."""
    return Path(sys.prefix) / "older/bin/python"
