"""Measures the ratios in docs/performance.md. Run it through scripts/benchmark."""

import argparse
import json
import os
import shutil
import statistics
import subprocess

from fleet import hangs
from health_trials import health
from launches import alternate, bare, checked, compare, gate, output_of, print_ratios, wall
from nightly import history_scale, nights, setting_change
from on_gloo import gloo_accuracy, gloo_sweep
from packaged import package
from peers import peers
from programs import BUILD, COLLBENCH, MPIRUN
from scale import large, scale
from traces import read_traces, torch_replay
from tuning import add_tuning_options, tuning
from xla import xla_accuracy, xla_sweep

SWEEP = "--sizes 8:64M --iters 20 --warmup 5"


def sweep(pairs: int) -> None:
    """Seconds for a checked sweep, over the bare loop, --check none, and the faster of the two"""
    launches = (
        wall(lambda: checked(MPIRUN, SWEEP)),
        wall(lambda: bare(20)),
        wall(lambda: checked(MPIRUN, f"{SWEEP} --check none")),
    )
    ours, loop, unchecked = alternate(launches, pairs)
    print_ratios(ours, loop)
    print_ratios(ours, unchecked)
    faster = min(loop, unchecked, key=lambda side: statistics.median(times[0] for times in side))
    print_ratios(ours, faster)


def local_sweep(pairs: int) -> None:
    """Seconds for a checked sweep on 2 local ranks, and for the same with --check none"""
    options = f"{SWEEP} --ranks 2"
    unchecked = wall(lambda: checked([], f"{options} --check none"))
    compare(wall(lambda: checked([], options)), unchecked, pairs)


def first_case(launches: int) -> None:
    """Microseconds for the first case of a local run, over those for its second"""
    for options in ("", "--iters 20 --warmup 5"):
        runs = [checked([], f"--ranks 2 --sizes 8,16 {options}") for _ in range(launches)]
        ratios = [times[8] / times[16] for times in runs]
        print(
            f"median {statistics.median(ratios):.2f}x, highest {max(ratios):.2f}x, "
            f"{sum(ratio > 3 for ratio in ratios)} of {launches} over 3x {options}"
        )


def accuracy(pairs: int) -> None:
    """Microseconds that collbench reports, and that the bare loop does"""
    compare(lambda: checked(MPIRUN, "--iters 20 --warmup 5"), lambda: bare(20), pairs)


def local(pairs: int) -> None:
    """Microseconds on Open MPI, and on local"""
    options = "--sizes 1M:64M --iters 20 --warmup 5"
    compare(lambda: checked(MPIRUN, options), lambda: checked([], f"{options} --ranks 2"), pairs)


def threads(pairs: int) -> None:
    """Seconds for one rank's checked sweep with all CPUs, and with one"""
    options = "--ranks 1 --sizes 256M --iters 50"
    one = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    compare(wall(lambda: checked([], options)), wall(lambda: checked(one, options)), pairs)


def startup(pairs: int) -> None:
    """Milliseconds from the start of a small local run to its end"""
    launch = wall(lambda: checked([], "--ranks 2 --sizes 8,1K,64K --iters 20"))
    times = [1000 * launch()[0] for _ in range(pairs)]
    print(f"median {statistics.median(times):.0f}, longest {max(times):.0f}")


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


def channel(_pairs: int) -> None:
    """Rank 0's CPU time on the control channel"""
    print(output_of([str(BUILD / "channel-cost")]), end="")


def simulated_health(_pairs: int) -> None:
    """The health search on simulated fleets with 3% noise, --tolerance 5% and several faults"""
    print(output_of([str(BUILD / "simulated-health")]), end="")


def main() -> None:
    speeds = (sweep, local_sweep, accuracy, first_case, local, threads, startup, kernels)
    others = (
        gloo_accuracy,
        gloo_sweep,
        memory,
        scale,
        large,
        health,
        simulated_health,
        hangs,
        channel,
        gate,
        nights,
        setting_change,
        history_scale,
        package,
        read_traces,
        torch_replay,
        xla_accuracy,
        xla_sweep,
    )
    known = {each.__name__: each for each in (*speeds, *others)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=[*known, "peers", "tuning"])
    parser.add_argument("--pairs", type=int, default=15, help="launches of each side, or trials")
    parser.add_argument("--osu", metavar="PATH", help="for peers: osu_allreduce, 7.1 or later")
    parser.add_argument("--imb", metavar="PATH", help="for peers: IMB-MPI1")
    parser.add_argument("--imb-checked", metavar="PATH", help="the same, built with -DCHECK")
    add_tuning_options(parser)
    arguments = parser.parse_args()
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    os.environ.update(OMPI_MCA_btl="self,vader", OMPI_MCA_oob_tcp_if_include="lo")
    if arguments.name == "tuning":
        return tuning(arguments)
    if arguments.name != "peers":
        print(known[arguments.name].__doc__)
        return known[arguments.name](arguments.pairs)
    paths = [arguments.osu, arguments.imb, arguments.imb_checked]
    if not any(paths):
        parser.error("peers needs --osu, --imb or --imb-checked")
    for path in filter(None, paths):
        if not shutil.which(path):
            parser.error(f"{path} is no program")
    peers(arguments.osu, arguments.imb, arguments.imb_checked, arguments.pairs)


if __name__ == "__main__":
    main()
