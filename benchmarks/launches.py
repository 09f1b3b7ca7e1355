"""Times launches of collbench and of the bare loop, and compares two of them."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable
from typing import Any

from programs import BUILD, COLLBENCH, MPIRUN

Times = dict[int, float]


def output_of(command: list[str]) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def results_of(launcher: list[str], options: str) -> Any:
    command = [*launcher, COLLBENCH, "all_reduce", "--device", "cpu", "--json", "-"]
    return json.loads(output_of(command + options.split()))["results"]


def checked(launcher: list[str], options: str) -> Times:
    return {row["bytes"]: row["time_us"]["median"] for row in results_of(launcher, options)}


def bare(iters: int) -> Times:
    rows = output_of([*MPIRUN, str(BUILD / "bare-loop"), str(iters), "5"]).splitlines()
    return {int(row.split()[0]): float(row.split()[1]) for row in rows}


def wall(launch: Callable[[], object]) -> Callable[[], Times]:
    def timed() -> Times:
        start = time.perf_counter()
        launch()
        return {0: time.perf_counter() - start}

    return timed


def compare(top: Callable[[], Times], bottom: Callable[[], Times], pairs: int) -> None:
    """Alternates the two, as launches differ more than anything within one."""
    tops: list[Times] = []
    bottoms: list[Times] = []
    for pair in range(pairs):
        for launch, kept in [(top, tops), (bottom, bottoms)][:: -1 if pair % 2 else 1]:
            kept.append(launch())
    for size in tops[0]:
        ratio = statistics.median(a[size] / b[size] for a, b in zip(tops, bottoms, strict=True))
        a, b = (statistics.median(times[size] for times in side) for side in (tops, bottoms))
        print(f"{size or '':>10} {a:12.2f} {b:12.2f} {ratio:6.2f}x")
