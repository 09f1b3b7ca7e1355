"""Holds the speed-up that `collbench tune` claims against launches with its file and without."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from cluster import Cluster
from launches import Times, alternate, output_of, print_ratios
from programs import BUILD, COLLBENCH, MPIRUN

SIZES = "16K,256K,4M,64M"


def add_tuning_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--budget", default="90s", metavar="TIME", help="for tuning: that of collbench tune")
    add("--hosts", type=int, metavar="N", help="for tuning: namespaces, with a rank each")
    add("--workload", metavar="FILE", help="for tuning: tune and replay this, with no bare loop")
    add("--open-mpi", type=Path, metavar="PREFIX", help="for tuning: another install to run on")


def tune_and_compare(arguments: argparse.Namespace, launcher: list[str], folder: Path) -> None:
    workload = arguments.workload
    what = ["--workload", workload] if workload else ["all_reduce", "--sizes", SIZES]
    command = [COLLBENCH, "tune", *what, "--device", "cpu", "--budget", arguments.budget]
    command += ["--launcher", shlex.join(launcher), "--out", str(folder / "rules"), "--json", "-"]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    tuning = report["tuning"]
    if not tuning["file"]:
        raise SystemExit("collbench tune wrote no file")
    sizes = sorted({1 << power for power in range(3, 27)} | {s["bytes"] for s in tuning["sizes"]})

    def launch(variables: dict[str, str]) -> Callable[[], Times]:
        start = [*launcher, "env", *(f"{name}={value}" for name, value in variables.items())]

        def step() -> Times:
            line = [*start, COLLBENCH, "replay", workload, "--device", "cpu", "--json", "-"]
            return {0: json.loads(output_of(line))["workload"]["time_us"]}

        def loop() -> Times:
            calls = ["5", "2"] if arguments.hosts else ["20", "5"]
            program = str(BUILD / "bare-loop")
            rows = output_of([*start, program, *calls, *map(str, sizes)]).splitlines()
            return {int(row.split()[0]): float(row.split()[1]) for row in rows}

        return step if workload else loop

    plain, tuned = alternate([launch({}), launch(tuning["environment"])], arguments.pairs)
    print_ratios(plain, tuned)
    ratios = {
        size: statistics.median(a[size] / b[size] for a, b in zip(plain, tuned, strict=True))
        for size in plain[0]
    }
    ruled = [size["bytes"] for size in tuning["sizes"] if size["algorithm"] and not workload]
    best, claimed = max(ratios[size] for size in ruled or ratios), tuning["speedup"] or 1
    print(f"best {best:.2f}x, worst {min(ratios.values()):.2f}x; ", end="")
    print(f"claimed {claimed:.2f}x, which is {claimed / best:.2f} of the best, ", end="")
    print(f"after {report['elapsed_s']:.0f} s on {report['transport']['version']}")


def tuning(arguments: argparse.Namespace) -> None:
    print("Microseconds without the file of collbench tune, and with it")
    if prefix := arguments.open_mpi:
        # Open MPI 3 to 5 share one binary interface, so the same build runs on each.
        os.environ["PATH"] = f"{prefix.resolve()}/bin:{os.environ['PATH']}"
        os.environ["LD_LIBRARY_PATH"] = f"{prefix.resolve()}/lib"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        launcher = MPIRUN
        if arguments.hosts:
            launcher = stack.enter_context(Cluster(arguments.hosts, folder)).mpirun()
        tune_and_compare(arguments, launcher, folder)
