"""collbench beside OSU and IMB, checked and unchecked. They must be built with the same MPI."""

import json
import random
import statistics
import subprocess
import time

from launches import Times, output_of
from programs import COLLBENCH, MPIRUN

LARGEST = 64 << 20
SHOWN = (8, 64 << 10, 4 << 20, LARGEST)


def commands(osu: str | None, imb: str | None, imb_checked: str | None) -> dict[str, list[str]]:
    """Each makes 20 timed float32 all_reduce calls at each size from 8 B to 64 MiB."""
    own = [COLLBENCH, *"all_reduce --device cpu --sizes 8:64M -n 20 -w 5 --json -".split()]
    found = {"collbench": own, "collbench --check none": [*own, "--check", "none"]}
    if osu:
        found["OSU"] = [osu, *f"-m 8:{LARGEST} -M {16 * LARGEST} -i 20 -x 5 -T mpi_float".split()]
        # By default each checked call comes after five more that are not timed.
        found["OSU -c"] = [*found["OSU"], "-c", "-u", "0"]
    for name, path in (("IMB", imb), ("IMB -DCHECK", imb_checked)):
        if path:
            found[name] = [
                path,
                *"Allreduce -msglog 3:26 -iter 20 -iter_policy off -time 600".split(),
            ]
    return found


def times_in(output: str) -> Times:
    """collbench reads its own report as it does the others' logs."""
    command = [COLLBENCH, "import", "-", "--ranks", "2", "--json", "-"]
    report = subprocess.run(
        command, input=output, check=True, capture_output=True, text=True
    ).stdout
    return {row["bytes"]: row["time_us"]["median"] for row in json.loads(report)["results"]}


def peers(osu: str | None, imb: str | None, imb_checked: str | None, launches: int) -> None:
    tools = commands(osu, imb, imb_checked)
    walls: dict[str, list[float]] = {name: [] for name in tools}
    times: dict[str, list[Times]] = {name: [] for name in tools}
    for _ in range(launches):
        for name in random.sample(list(tools), len(tools)):
            start = time.perf_counter()
            output = output_of([*MPIRUN, *tools[name]])
            walls[name].append(time.perf_counter() - start)
            times[name].append(times_in(output))
    print(f"{'medians':<24}{'sweep s':>8}", *(f"{f'us at {size}':>15}" for size in SHOWN))
    for name in tools:
        calls = (statistics.median(launch[size] for launch in times[name]) for size in SHOWN)
        print(f"{name:<24}{statistics.median(walls[name]):8.2f}", *(f"{us:15.2f}" for us in calls))
