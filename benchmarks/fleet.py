"""Trials of the health check and the watchdog on hosts that are network namespaces."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cluster import Cluster
from programs import BUILD, COLLBENCH

TIMEOUT = 3


def blamed(report: Any) -> str:
    suspects = [f"{each['kind']} {'-'.join(each['hosts'])}" for each in report["suspects"]]
    return f"{report['verdict']}: {', '.join(suspects) or 'nobody'}"


def health_trials(fault: str, hosts: int, ranks_per_host: int, trials: int) -> None:
    with tempfile.TemporaryDirectory() as name, Cluster(hosts, Path(name)) as cluster:
        report = Path(name) / "report.json"
        command = [COLLBENCH, "health", "--device", "cpu", "--json", str(report)]
        if fault == "host":
            cluster.throttle("n2")
        if fault == "link":
            cluster.throttle_link("n1", "n3")
        if fault == "data":
            layer = BUILD.parent / "dev/tests/libcorrupt-mpi.so"
            settings = ["FAULT=bit", "FAULT_CALL=-1", f"FAULT_RANK={2 * ranks_per_host}"]
            command = ["env", f"LD_PRELOAD={layer}", *settings, *command]
        reports = []
        for _ in range(trials):
            subprocess.run([*cluster.mpirun(ranks_per_host), *command], capture_output=True)
            reports.append(json.loads(report.read_text()))
    stages = [stage for each in reports for stage in each["health"]["stages"]]
    margins = sorted(stage["margin"] for stage in stages if stage["name"] == "pairs")
    print(
        f"{fault:<5} {hosts}x{ranks_per_host} {dict(Counter(map(blamed, reports)))},",
        f"median margin {margins[len(margins) // 2]:.0%},",
        f"longest {max(each['elapsed_s'] for each in reports):.1f} s",
        flush=True,
    )


def health(trials: int) -> None:
    """Who is blamed. The faults are on n2, or between n1 and n3. It needs the dev build too"""
    for hosts, ranks_per_host in ((4, 1), (8, 1), (4, 2)):
        for fault in ("none", "host", "link", "data"):
            health_trials(fault, hosts, ranks_per_host, trials * (2 if fault == "none" else 1))


def hang_trial(name: str, strike: Callable[[Cluster], None] | None) -> None:
    with tempfile.TemporaryDirectory() as folder, Cluster(4, Path(folder)) as cluster:
        report = Path(folder) / "report.json"
        options = f"all_reduce --device cpu --sizes 16M -n 100000 --timeout {TIMEOUT}s"
        command = [COLLBENCH, *options.split(), "--json", str(report)]
        if strike is None:
            command = ["sh", "-c", '[ $(hostname) = n2 ] && exec sleep 99; exec "$@"', "", *command]
        job = subprocess.Popen(
            [*cluster.mpirun(), *command],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        if strike and job.stdout:
            job.stdout.readline()
            time.sleep(1)
            strike(cluster)
        start = time.time()
        try:
            ended = f"exit {job.wait(30)} after {time.time() - start:.1f} s"
        except subprocess.TimeoutExpired:
            ended = "mpirun did not end"
        left = sum(len(cluster.ranks_on(host)) for host in cluster.hosts)
        written = report.stat().st_mtime - start
        print(f"{name}: report after {written:.1f} s, {ended}, {left} left behind")
        print("   ", json.loads(report.read_text())["summary"], flush=True)


def hangs(_trials: int) -> None:
    """What is said of a fault on n2, and when, with --timeout 3s"""
    hang_trial("stopped", lambda cluster: os.kill(cluster.ranks_on("n2")[0], signal.SIGSTOP))
    hang_trial("killed", lambda cluster: os.kill(cluster.ranks_on("n2")[0], signal.SIGKILL))
    hang_trial("never started", None)
    hang_trial("cut off", lambda cluster: cluster.cut_off("n2"))
