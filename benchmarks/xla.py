"""collbench on XLA's CPU plugin, beside a bare loop on it and beside --check none."""

from launches import Times, checked, compare, output_of, wall
from programs import BUILD

PLUGIN = BUILD / "pjrt"
OPTIONS = f"--pjrt-plugin {PLUGIN} --ranks 2 --iters 20 --warmup 5"


def bare_xla() -> Times:
    rows = output_of([str(BUILD / "bare-xla"), str(PLUGIN), "20", "5"]).splitlines()
    return {int(row.split()[0]): float(row.split()[1]) for row in rows}


def xla_accuracy(pairs: int) -> None:
    """Microseconds that collbench reports on XLA, and that the bare loop does"""
    compare(lambda: checked([], f"{OPTIONS} --sizes 64K:64M"), bare_xla, pairs)


def xla_sweep(pairs: int) -> None:
    """Seconds for a checked sweep on XLA, and for the same with --check none"""
    options = f"{OPTIONS} --sizes 8:64M"
    unchecked = wall(lambda: checked([], f"{options} --check none"))
    compare(wall(lambda: checked([], options)), unchecked, pairs)
