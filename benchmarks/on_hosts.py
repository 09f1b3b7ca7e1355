"""Runs a command under Open MPI on hosts n0, n1, ... that are network namespaces. It needs root."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from cluster import Cluster, is_possible


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/cluster", description=__doc__)
    parser.add_argument("--hosts", type=int, default=4, help="from 1 to 250 (default 4)")
    parser.add_argument("--throttle", metavar="HOST", help="slow this host to 200 Mbit/s")
    parser.add_argument("command", nargs="+", help="after --")
    arguments = parser.parse_args()
    if not 1 <= arguments.hosts <= 250:
        parser.error("--hosts must be from 1 to 250")
    if not is_possible():
        parser.error("this needs root, Open MPI's mpirun, and ip and tc from iproute2")
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(arguments.hosts, Path(folder))
        if arguments.throttle not in [None, *cluster.hosts]:
            parser.error(f"--throttle must name a host from n0 to {cluster.hosts[-1]}")
        with cluster:
            if arguments.throttle:
                cluster.throttle(arguments.throttle)
            return subprocess.run([*cluster.mpirun(), *arguments.command]).returncode


if __name__ == "__main__":
    sys.exit(main())
