"""Measures the figures of `history` in docs/performance.md."""

import json
import math
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from launches import output_of
from programs import COLLBENCH, MPIRUN

FIRST_NIGHT = datetime(1995, 1, 1, 2, tzinfo=UTC)
NIGHTS, CASES = 60, 24


def started(night: int) -> str:
    return f"{FIRST_NIGHT + timedelta(days=night):%FT%TZ}"


def noise(chance: random.Random) -> float:
    """A factor from Student's t, with 5 degrees of freedom and a standard deviation of 3%."""
    t = chance.gauss(0, 1) / math.sqrt(chance.gammavariate(2.5, 2) / 5)
    return max(1 + 0.03 * math.sqrt(3 / 5) * t, 0.1)


def write_nights(folder: str, seed: int, count: int, first_case: Callable[[int], float]) -> None:
    """On one night in 50, and never on two in a row, every case takes 1.2 to 3 times as long."""
    chance = random.Random(seed)
    odd = 1.0
    for night in range(count):
        odd = chance.uniform(1.2, 3) if odd == 1 and chance.random() < 1 / 49 else 1
        times = [100 * odd * noise(chance) for _ in range(CASES)]
        times[0] *= first_case(night)
        results = [
            {"id": f"case/{case}", "status": "pass", "time_us": {"median": us}}
            for case, us in enumerate(times)
        ]
        head = {"schema": "collbench.report/1", "verdict": "pass", "started": started(night)}
        Path(folder, f"{night}.json").write_text(json.dumps(head | {"results": results}))


def history_of(folder: str, tolerance: str) -> Any:
    command = [COLLBENCH, "history", folder, "--tolerance", tolerance, "--json", "-"]
    return json.loads(subprocess.run(command, capture_output=True).stdout)


def simulated(seed: int, count: int, first_case: Callable[[int], float]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        write_nights(folder, seed, count, first_case)
        return history_of(folder, "5%")


def is_caught_by_third_night(seed: int, step: int) -> bool:
    report = simulated(seed, step + 3, lambda night: 1.15 if night >= step else 1)
    near = {started(night) for night in (step - 1, step, step + 1)}
    return report["verdict"] == "slow" and any(
        change["id"] == "case/0" and change["started"] in near
        for change in report["history"]["changes"]
    )


def nights(trials: int) -> None:
    """Made-up histories of 24 cases, judged with --tolerance 5%"""
    seeds = range(trials)
    flat = [simulated(seed, NIGHTS, lambda _: 1) for seed in seeds]
    changed = sum(bool(report["history"]["changes"]) for report in flat)
    passed = sum(report["verdict"] == "pass" for report in flat)
    print(f"flat: {changed} of {trials} show a change, and {passed} pass", flush=True)
    for step in (57, 30, 10):
        caught = sum(is_caught_by_third_night(step * trials + seed, step) for seed in seeds)
        print(f"15% after {step} nights: {caught} flagged by the third and dated", flush=True)
    shapes: dict[str, Callable[[int], float]] = {
        "a drift of 10%": lambda night: 1 + 0.1 * night / (NIGHTS - 1),
        "a step of 3%": lambda night: 1.03 if night >= NIGHTS / 2 else 1,
    }
    for name, shape in shapes.items():
        slow = sum(simulated(trials + seed, NIGHTS, shape)["verdict"] == "slow" for seed in seeds)
        print(f"{name}: {slow} flagged", flush=True)


def setting_change(launches: int) -> None:
    """Real launches over shared memory, and then as many over TCP on the loopback interface"""
    sweep = [*MPIRUN, COLLBENCH, "all_reduce", "--device", "cpu", "--sizes", "8,256,4K"]
    with tempfile.TemporaryDirectory() as folder:
        for launch in range(2 * launches):
            own = ["--label", f"launch={launch}", "--json", f"{folder}/{launch:04}.json"]
            btl = "self,vader" if launch < launches else "self,tcp"
            env = os.environ | {"OMPI_MCA_btl": btl, "OMPI_MCA_btl_tcp_if_include": "lo"}
            subprocess.run(sweep + own, env=env, check=True, stdout=subprocess.DEVNULL)
        print(f"the setting changed at launch={launches}", flush=True)
        subprocess.run([COLLBENCH, "history", folder])


def history_scale(_pairs: int) -> None:
    """A history of copies of a real report of 100 cases, each with new times"""
    options = "all_reduce --transport local --device cpu --ranks 2 --counts 1:100:+1 --json -"
    report = json.loads(output_of([COLLBENCH, *options.split()]))
    for result in report["results"]:
        result["time_us"]["median"] = "TIME"
    pieces = json.dumps(report | {"started": "DATE"}, separators=(",", ":")).split('"TIME"')
    chance = random.Random(1)
    for count in (1000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "reports").mkdir()
            for night in range(count):
                # Every tenth case slows down halfway.
                levels = [12 if case % 10 == 0 and night > count / 2 else 10 for case in range(100)]
                text = pieces[0].replace("DATE", started(night)) + "".join(
                    f"{level * noise(chance):.6g}{piece}"
                    for level, piece in zip(levels, pieces[1:], strict=True)
                )
                Path(folder, f"reports/{night}.json").write_text(text)
            outputs = "--html h.html --json h.json --markdown h.md --csv h.csv --junit h.xml"
            start = time.perf_counter()
            command = [COLLBENCH, "history", "reports", *outputs.split()]
            process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            if os.waitstatus_to_exitcode(status) != 5:
                raise SystemExit("collbench missed the slowdowns")
            print(
                f"{count} reports of {len(text) / 1e3:.0f} kB: {seconds:.1f} s, "
                f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, "
                f"{usage.ru_maxrss / 1024:.0f} MiB, "
                f"a page of {Path(folder, 'h.html').stat().st_size / 1e6:.1f} MB",
                flush=True,
            )
