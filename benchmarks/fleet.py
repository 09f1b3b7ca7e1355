"""Trials of the watchdog on hosts that are network namespaces."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from cluster import Cluster
from programs import COLLBENCH

TIMEOUT = 3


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
