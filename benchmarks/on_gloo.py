"""The cost of checking on Gloo, between two processes on loopback."""

import tempfile

from launches import Times, checked, compare, output_of, wall
from programs import BUILD

OPTIONS = "--transport gloo --ranks 2 --iters 20 --warmup 5"


def bare_gloo() -> Times:
    with tempfile.TemporaryDirectory() as folder:
        rows = output_of([str(BUILD / "bare-gloo"), "20", "5", folder]).splitlines()
    return {int(size): float(time) for size, time in map(str.split, rows)}


def gloo_accuracy(pairs: int) -> None:
    """Microseconds that collbench reports on Gloo, and that a bare loop on Gloo does"""
    compare(lambda: checked([], f"{OPTIONS} --sizes 64K:64M"), bare_gloo, pairs)


def gloo_sweep(pairs: int) -> None:
    """Seconds for a checked sweep on Gloo, and for the same with --check none"""
    options = f"{OPTIONS} --sizes 8:64M"
    unchecked = wall(lambda: checked([], f"{options} --check none"))
    compare(wall(lambda: checked([], options)), unchecked, pairs)
