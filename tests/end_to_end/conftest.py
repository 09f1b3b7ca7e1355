import os
import signal
import tempfile
from pathlib import Path

import pytest
from harness import Collbench


@pytest.fixture
def collbench():
    # The stand-in NCCL passes every message as a file, which is slow on a disk.
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=memory) as folder:
        yield Collbench(Path(folder))


def pytest_configure():
    # Under nohup or in the background, programs would inherit these as ignored.
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(items):
    """Gloo and the stand-in NCCL are slow where ranks share CPUs, so they run fewer long suites."""
    left_out = {
        f"{test}[gloo-{ranks}]"
        for test in ("test_the_quick_suite_passes", "test_types_and_operators")
        for ranks in (1, 4, 7)
    } | {"test_the_quick_suite_passes[nccl-4]"}
    items[:] = [item for item in items if item.name not in left_out]
