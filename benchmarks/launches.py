"""Times launches of collbench and of the bare loop, and compares two of them."""

import json
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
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


def alternate(launches: Sequence[Callable[[], Times]], rounds: int) -> list[list[Times]]:
    """Takes them in turn, as launches differ more than anything within one."""
    sides: list[list[Times]] = [[] for _ in launches]
    for number in range(rounds):
        for launch, kept in list(zip(launches, sides, strict=True))[:: -1 if number % 2 else 1]:
            kept.append(launch())
    return sides


def print_ratios(tops: list[Times], bottoms: list[Times]) -> None:
    for size in tops[0]:
        ratio = statistics.median(a[size] / b[size] for a, b in zip(tops, bottoms, strict=True))
        a, b = (statistics.median(times[size] for times in side) for side in (tops, bottoms))
        print(f"{size or '':>10} {a:12.2f} {b:12.2f} {ratio:6.2f}x")


def compare(top: Callable[[], Times], bottom: Callable[[], Times], pairs: int) -> None:
    print_ratios(*alternate([top, bottom], pairs))


def gate_once(is_slower: bool) -> tuple[str, float]:
    """The verdict with the cases that were flagged, and the seconds that it took."""
    line = f"{' '.join(MPIRUN)} {COLLBENCH} all_reduce --device cpu --sizes 8,4K,64K,1M"
    line = f"LD_PRELOAD={BUILD}/libslow-mpi.so {line}"
    candidate = f"SLOW_COUNT={1 << 18} {line}" if is_slower else line
    with tempfile.TemporaryDirectory() as folder:
        sides = ["--baseline", line, "--candidate", candidate, "--out", folder]
        command = [COLLBENCH, "gate", *sides, "--tolerance", "5%", "--budget", "2m", "--json", "-"]
        report = json.loads(subprocess.run(command, capture_output=True).stdout)
    cases = (report.get("comparison") or {}).get("cases", [])
    flagged = [case["id"] for case in cases if case["outcome"] == "regressed"]
    return " ".join([report["verdict"], *flagged]), report["elapsed_s"]


def gate(trials: int) -> None:
    """The gate's verdicts on the same command twice, and with 15% added at 1M"""
    for name in ("same", "slower"):
        verdicts, times = zip(*(gate_once(name == "slower") for _ in range(trials)), strict=True)
        counts = dict(Counter(verdicts))
        print(f"{name}: {counts}, median {statistics.median(times):.0f} s", flush=True)
