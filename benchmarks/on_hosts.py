"""Runs a command on hosts n0, n1, ... that are network namespaces. It needs root."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cluster import Cluster, is_possible

EPILOG = """A NAME is a host such as n2, which sets what it sends; n2:in, which sets what it
receives; or a rack such as r1, which sets both ways of its uplink. A RATE is as tc takes it, such
as 100mbit."""


def rate(text: str) -> str:
    if not re.fullmatch(r"[1-9]\d*[kmg]bit", text.lower()):
        raise argparse.ArgumentTypeError(f"write a rate such as 100mbit, not {text!r}")
    return text.lower()


def named_rate(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    return name, rate(value)


def sizes(text: str) -> list[int]:
    if not re.fullmatch(r"[1-9]\d{0,2}(,[1-9]\d{0,2})*", text):
        raise argparse.ArgumentTypeError(f"write the racks' sizes, such as 3,3,2, not {text!r}")
    return list(map(int, text.split(",")))


def parser_of_options() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="scripts/cluster", description=__doc__, epilog=EPILOG)
    add = parser.add_argument
    add("--hosts", type=int, help="from 1 to 250 (default 4)")
    add("--racks", type=sizes, default=[], metavar="SIZES", help="hosts in racks r0, r1, ...")
    add("--ranks-per-host", type=int, default=1, metavar="N")
    add(
        "--launcher",
        choices=["mpirun", "job"],
        default="mpirun",
        help="Open MPI (default), or only RANK, WORLD_SIZE and MASTER_ADDR, as in Kubernetes",
    )
    add("--write-topology", type=Path, metavar="FILE", help="write the racks as a topology.conf")
    add("--rate", type=rate, help="hold every host to this")
    add("--uplink-rate", type=rate, metavar="RATE", help="hold every uplink to this")
    for option, text in (("--hold", "hold one to this"), ("--flap", "the same, for 3 s in 10")):
        add(option, type=named_rate, action="append", default=[], metavar="NAME=RATE", help=text)
    add("--throttle", metavar="HOST", help="the same as --hold HOST=200mbit")
    add("command", nargs="+", help="after --")
    return parser


def run_job(commands: list[list[str]]) -> int:
    """Gives the highest exit code. Once one rank has ended, the others have 10 seconds."""
    ranks = [subprocess.Popen(command) for command in commands]
    while all(rank.poll() is None for rank in ranks):
        time.sleep(0.1)
    deadline = time.monotonic() + 10
    while any(rank.poll() is None for rank in ranks) and time.monotonic() < deadline:
        time.sleep(0.1)
    codes = [1 if code is None else code for code in (rank.poll() for rank in ranks)]
    return max(code if code >= 0 else 128 - code for code in codes)


def main() -> int:
    parser = parser_of_options()
    arguments = parser.parse_args()
    racks = [rack for rack, size in enumerate(arguments.racks) for _ in range(size)]
    count = (len(racks) or 4) if arguments.hosts is None else arguments.hosts
    if not 1 <= count <= 250:
        parser.error("there must be from 1 to 250 hosts")
    if racks and len(racks) != count:
        parser.error(f"--racks has {len(racks)} hosts, but --hosts has {count}")
    if not racks and (arguments.write_topology or arguments.uplink_rate):
        parser.error("--write-topology and --uplink-rate need --racks")
    if arguments.ranks_per_host < 1:
        parser.error("--ranks-per-host must be at least 1")
    if not is_possible(with_mpi=arguments.launcher == "mpirun"):
        parser.error("this needs root, ip and tc from iproute2, and mpirun or --launcher job")
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(count, Path(folder), racks)
        held = [(host, arguments.rate) for host in cluster.hosts if arguments.rate]
        held += [(rack, arguments.uplink_rate) for rack in cluster.racks if arguments.uplink_rate]
        held += arguments.hold + ([(arguments.throttle, "200mbit")] if arguments.throttle else [])
        names = [*cluster.racks, *cluster.hosts, *(f"{host}:in" for host in cluster.hosts)]
        for name, _ in held + arguments.flap:
            if name not in names:
                parser.error(f"{name} is no rack, and no host from n0 to {cluster.hosts[-1]}")
        if arguments.write_topology:
            arguments.write_topology.write_text(cluster.topology())
        with cluster:
            for name, value in held:
                cluster.hold(name, value)
            for name, value in arguments.flap:
                cluster.flap(name, value)
            if arguments.launcher == "job":
                pods = cluster.indexed_job(arguments.ranks_per_host)
                return run_job([pod + arguments.command for pod in pods])
            launcher = cluster.mpirun(arguments.ranks_per_host)
            return subprocess.run([*launcher, *arguments.command]).returncode


if __name__ == "__main__":
    sys.exit(main())
