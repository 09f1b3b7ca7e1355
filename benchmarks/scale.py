"""Whether anything grows faster than the job, and real cases beyond 32-bit sizes."""

import subprocess
import tempfile
import time
from pathlib import Path

from launches import output_of
from programs import COLLBENCH

OUTPUTS = "--json r.json --html r.html --csv r.csv --junit r.xml --markdown r.md"
LOCAL = "--transport local -n 2 -w 1"
# A command with {} for a number or {1} for a list of so many, and its usual value.
JOBS = {
    "ranks, all_reduce": (f"all_reduce {LOCAL} --sizes 4K:64K --ranks {{}} {OUTPUTS}", 200),
    "ranks, in pairs": (
        f"all_reduce {LOCAL} --sizes 4K:64K --mesh a={{}},b=2 --axes b {OUTPUTS}",
        100,
    ),
    "ranks, permute": (f"permute {LOCAL} --sizes 4K:64K --ranks {{}} {OUTPUTS}", 200),
    "size": (f"all_reduce,all_gather {LOCAL} --ranks 2 --sizes {{}}M {OUTPUTS}", 200),
    "calls": (
        f"all_reduce {LOCAL} --ranks 2 --sizes 8 -n {{}} --timing isolated {OUTPUTS}",
        100_000,
    ),
    "cases, in 500s": (
        f"all_reduce {LOCAL} --ranks 2 --counts 1:500:+1 --offset {{1}} {OUTPUTS}",
        10,
    ),
    "cases, compared": ("compare {0}.json {0}.json --html c.html --csv c.csv", 10),
}


def scale(_pairs: int) -> None:
    """Seconds for a job, and for ten times as much"""
    with tempfile.TemporaryDirectory() as folder:
        for name, (line, usual) in JOBS.items():
            seconds = []
            for amount in (usual, 10 * usual):
                numbers = ",".join(map(str, range(amount)))
                start = time.perf_counter()
                command = [COLLBENCH, *line.format(amount, numbers).split()]
                subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
                seconds.append(time.perf_counter() - start)
                if name == "cases, in 500s":
                    Path(folder, "r.json").rename(Path(folder, f"{amount}.json"))
            short, long = seconds
            print(f"{name:<20}{usual:>8}{short:8.2f}{long:8.2f}{long / short:6.1f}x", flush=True)


def large(_pairs: int) -> None:
    """Cases past 2 GiB and 4 GiB, which need 14 GiB of memory"""
    for options in (
        "all_reduce --transport mpi --sizes 2.25G",
        "all_gather --transport mpi --sizes 4.25G --placement in",
        "all_reduce --transport local -d int8 --sizes 4.25G --placement in",
    ):
        lines = output_of(
            [COLLBENCH, *options.split(), *"--device cpu --ranks 2 -n 2 -w 0".split()]
        )
        print(options, lines.splitlines()[-1], sep=": ", flush=True)
