"""Measures the ratios in docs/performance.md. Run it through scripts/benchmark."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from fleet import hangs, health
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


def sweep(pairs: int) -> None:
    """Seconds for a checked sweep, and for the bare loop"""
    options = "--sizes 8:64M --iters 20 --warmup 5"
    compare(wall(lambda: checked(MPIRUN, options)), wall(lambda: bare(20)), pairs)


def accuracy(pairs: int) -> None:
    """Microseconds that collbench reports, and that the bare loop does"""
    compare(lambda: checked(MPIRUN, "--iters 20 --warmup 5"), lambda: bare(20), pairs)


def local(pairs: int) -> None:
    """Microseconds on Open MPI, and on local"""
    options = "--sizes 1M:64M --iters 20 --warmup 5"
    compare(lambda: checked(MPIRUN, options), lambda: checked([], f"{options} --ranks 2"), pairs)


def kernels(_pairs: int) -> None:
    """Host fill and check over memcpy, on 256 MiB"""
    flags = ["--device", "cpu", "--benchmark_filter=^(fill|check)", "--benchmark_format=json"]
    rows = json.loads(output_of([COLLBENCH, "kernels", *flags, "--benchmark_min_time=0.15"]))
    ratios = {
        row["name"].removesuffix("/manual_time"): row["vs_copy"] for row in rows["benchmarks"]
    }
    for family in ("/float32/sum", "/moved", "/sum", "/prod", "/min", "/max", "/avg"):
        for kernel in ("fill", "check"):
            names = [name for name in ratios if name.startswith(kernel) and family in name]
            lowest = min(names, key=ratios.__getitem__)
            median = statistics.median(ratios[name] for name in names)
            print(
                f"{kernel + family:<18} median {median:.2f}x, lowest {ratios[lowest]:.2f}x {lowest}"
            )


def memory(_pairs: int) -> None:
    """Peak memory over the buffers' own, for 1 GiB on 2 local ranks"""
    options = "all_reduce --transport local --ranks 2 --sizes 1G --iters 2"
    process = subprocess.Popen([COLLBENCH, *options.split()], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit("collbench failed")
    print(f"{usage.ru_maxrss / 1024:.0f} MiB of 4096: {usage.ru_maxrss / 1024 / 4096:.3f}x")


def gate(trials: int) -> None:
    """The gate's verdicts on the same command twice, and with 25% added at 1M"""
    line = f"{' '.join(MPIRUN)} {COLLBENCH} all_reduce --device cpu --sizes 8,4K,64K,1M"
    line = f"LD_PRELOAD={BUILD}/libslow-mpi.so {line}"
    for name, candidate in (("same", line), ("slower", f"SLOW_COUNT={1 << 18} {line}")):
        verdicts: Counter[str] = Counter()
        times = []
        for _ in range(trials):
            with tempfile.TemporaryDirectory() as folder:
                sides = ["--baseline", line, "--candidate", candidate, "--out", folder]
                command = [COLLBENCH, "gate", *sides, "--budget", "60s", "--json", "-"]
                report = json.loads(subprocess.run(command, capture_output=True).stdout)
            cases = report["comparison"]["cases"]
            flagged = [case["id"] for case in cases if case["outcome"] == "regressed"]
            verdicts[" ".join([report["verdict"], *flagged])] += 1
            times.append(report["elapsed_s"])
        print(f"{name}: {dict(verdicts)}, median {statistics.median(times):.0f} s", flush=True)


def channel(_pairs: int) -> None:
    """Rank 0's CPU time on the control channel"""
    print(output_of([str(BUILD / "channel-cost")]), end="")


def main() -> None:
    known = {
        each.__name__: each
        for each in (sweep, accuracy, local, kernels, memory, health, hangs, channel, gate)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=known)
    parser.add_argument("--pairs", type=int, default=15, help="launches of each side, or trials")
    arguments = parser.parse_args()
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    os.environ.update(OMPI_MCA_btl="self,vader", OMPI_MCA_oob_tcp_if_include="lo")
    print(known[arguments.name].__doc__)
    known[arguments.name](arguments.pairs)


if __name__ == "__main__":
    main()
