"""Holds the packages that scripts/package left in dist/ against the release build."""

import json
import platform
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from launches import Times, alternate, compare, output_of, wall
from programs import COLLBENCH, MPIRUN

DIST = Path(__file__).resolve().parents[1] / "dist"
SWEEP = "all_reduce --device cpu --sizes 8:16M:x8 --iters 20 --warmup 5 --json -".split()
KERNELS = "^(fill|check|reduce)/(float32|bfloat16)/sum"


def newest(suffix: str) -> Path:
    files = list(DIST.glob(f"collbench-*{platform.machine()}{suffix}"))
    if not files:
        raise SystemExit(f"there is no {suffix} in {DIST}; run scripts/package first")
    return max(files, key=lambda file: file.stat().st_mtime)


def print_first_result(file: Path, steps: list[list[str]], program: str) -> None:
    start = time.perf_counter()
    for step in [*steps, [program, "all_reduce", "--sizes", "8:1M"]]:
        output_of(step)
    seconds, megabytes = time.perf_counter() - start, file.stat().st_size / 1e6
    print(f"{file.name}: {megabytes:.1f} MB, {seconds:.1f} s to a first verified result")


def reported_times(launcher: list[str], program: str, *options: str) -> Times:
    rows = json.loads(output_of([*launcher, program, *SWEEP, *options]))["results"]
    return {row["bytes"]: row["time_us"]["median"] for row in rows}


def compare_kernels(programs: tuple[str, str], pairs: int) -> None:
    names: list[str] = []

    def milliseconds(program: str) -> Times:
        flags = [f"--benchmark_filter={KERNELS}", "--benchmark_min_time=0.1"]
        text = output_of([program, "kernels", "--device", "cpu", "--benchmark_format=json", *flags])
        rows = json.loads(text)["benchmarks"]
        names[:] = [row["name"].removesuffix("/manual_time") for row in rows]
        return {number: row["real_time"] for number, row in enumerate(rows)}

    sides = alternate([partial(milliseconds, program) for program in programs], pairs)
    for number, name in enumerate(names):
        ratio = statistics.median(a[number] / b[number] for a, b in zip(*sides, strict=True))
        print(f"{name:<36} {ratio:6.2f}x")


def package(pairs: int) -> None:
    """The time to a first result from each package, then the tarball's binary over the release's"""
    with tempfile.TemporaryDirectory() as folder:
        tarball, wheel, venv = newest(".tar.gz"), newest(".whl"), f"{folder}/venv"
        programs = (f"{folder}/bin/collbench", COLLBENCH)
        unpack = ["tar", "-xf", str(tarball), "-C", folder, "--strip-components", "1"]
        print_first_result(tarball, [unpack], programs[0])
        steps = [[sys.executable, "-m", "venv", venv], [f"{venv}/bin/pip", "install", str(wheel)]]
        print_first_result(wheel, steps, f"{venv}/bin/collbench")

        print("Host kernels")
        compare_kernels(programs, max(1, pairs // 2))
        for name, launcher, options in (("local", [], ["--ranks", "2"]), ("MPI", MPIRUN, [])):
            ours, release = (partial(reported_times, launcher, each, *options) for each in programs)
            print(f"Seconds for a checked sweep on {name}")
            compare(wall(ours), wall(release), pairs)
            print(f"Microseconds reported on {name}")
            compare(ours, release, pairs)
