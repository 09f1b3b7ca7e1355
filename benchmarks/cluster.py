"""Several hosts on one machine: network namespaces on bridges. It needs root."""

import os
import shutil
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path

AGENT = """#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
host=$1
shift
exec ip netns exec {prefix}-$host unshare -u sh -c "hostname $host; $*"
"""


def is_possible(with_mpi: bool = True) -> bool:
    tools = all(shutil.which(tool) for tool in ("ip", "tc", "unshare", *["mpirun"] * with_mpi))
    return tools and subprocess.run(["unshare", "-n", "true"], capture_output=True).returncode == 0


class Cluster:
    """Hosts n0, n1, ... that can reach each other and nothing else.

    `racks` gives each host's rack by number. Racks r0, r1, ... then have an uplink each to a spine.
    """

    def __init__(self, count: int, folder: Path, racks: Sequence[int] = ()) -> None:
        self.hosts = [f"n{i}" for i in range(count)]
        self.rack_of = {host: f"r{rack}" for host, rack in zip(self.hosts, racks, strict=False)}
        self.racks = sorted(set(self.rack_of.values()))
        self.rates: dict[str, str] = {}
        self.ended = threading.Event()
        self.flappers: list[threading.Thread] = []
        self.prefix = f"collbench{os.getpid()}"
        self.agent = folder / "agent"
        self.agent.write_text(AGENT.format(prefix=self.prefix))
        self.agent.chmod(0o755)

    def __enter__(self) -> "Cluster":
        for name in ["hub", *self.hosts]:
            subprocess.run(["ip", "netns", "add", f"{self.prefix}-{name}"], check=True)
            self.run(name, "ip link set lo up")
        self.run("hub", "ip link add br0 up type bridge", "ip addr add 10.9.0.254/24 dev br0")
        for rack in self.racks:
            self.run(
                "hub",
                f"ip link add {rack} up type bridge",
                f"ip link add {rack}-up up master {rack} type veth peer name {rack}-down",
                f"ip link set {rack}-down up master br0",
            )
        for host in self.hosts:
            peer = f"peer name eth0 netns {self.prefix}-{host}"
            bridge = self.rack_of.get(host, "br0")
            self.run("hub", f"ip link add {host} up master {bridge} type veth {peer}")
            self.run(host, f"ip addr add {self.address(host)}/24 dev eth0", "ip link set eth0 up")
        return self

    def __exit__(self, *_error: object) -> None:
        self.ended.set()
        for flapper in self.flappers:
            flapper.join()
        for name in ["hub", *self.hosts]:
            for process in self.processes(name):
                subprocess.run(["kill", "-9", str(process)], capture_output=True)
            subprocess.run(["ip", "netns", "delete", f"{self.prefix}-{name}"])

    def topology(self) -> str:
        """As Slurm's topology.conf."""
        lines = [
            f"SwitchName={rack} Nodes={','.join(h for h in self.hosts if self.rack_of[h] == rack)}"
            for rack in self.racks
        ]
        return "\n".join([*lines, f"SwitchName=spine Switches={','.join(self.racks)}", ""])

    def address(self, host: str) -> str:
        return f"10.9.0.{self.hosts.index(host) + 1}"

    def within(self, host: str) -> list[str]:
        return ["ip", "netns", "exec", f"{self.prefix}-{host}"]

    def run(self, host: str, *lines: str) -> None:
        for line in lines:
            subprocess.run([*self.within(host), *line.split()], check=True)

    def processes(self, host: str) -> list[int]:
        command = ["ip", "netns", "pids", f"{self.prefix}-{host}"]
        return list(map(int, subprocess.run(command, capture_output=True).stdout.split()))

    def ranks_on(self, host: str) -> list[int]:
        def is_rank(process: int) -> bool:
            try:
                return Path(f"/proc/{process}/comm").read_text().startswith("collbench")
            except OSError:
                return False

        return list(filter(is_rank, self.processes(host)))

    def mpirun(self, ranks_per_host: int = 1) -> list[str]:
        settings = {
            "plm_rsh_agent": str(self.agent),
            "plm_rsh_no_tree_spawn": "1",
            "routed": "direct",
            "btl": "self,tcp",
            "btl_tcp_if_include": "10.9.0.0/24",
            "oob_tcp_if_include": "10.9.0.0/24",
            "mpi_yield_when_idle": "1",
            "rtc": "^hwloc",
        }
        words = [word for name, value in settings.items() for word in ("--mca", name, value)]
        places = ",".join(f"{host}:{ranks_per_host}" for host in self.hosts)
        launcher = ["mpirun", "--allow-run-as-root", "--bind-to", "none", *words, "-H", places]
        return [*self.within("hub"), *launcher]

    def indexed_job(self, ranks_per_host: int = 1) -> list[list[str]]:
        """What goes before each rank's command, to give it the variables that a pod would have."""
        places = [host for host in self.hosts for _ in range(ranks_per_host)]
        job = [f"WORLD_SIZE={len(places)}", f"MASTER_ADDR={self.address(self.hosts[0])}"]
        return [
            [*self.within(host), "unshare", "-u", "sh", "-c", f'hostname {host}; exec "$@"', "sh"]
            + ["env", "-i", f"PATH={os.environ['PATH']}", f"RANK={rank}", *job]
            for rank, host in enumerate(places)
        ]

    def shape(self, name: str, rate: str | None) -> None:
        """Sets what a host sends, or with `n2:in` receives, or both ways of a rack's uplink."""
        host, _, inward = name.partition(":")
        devices = [("hub", host)] if inward else [(host, "eth0")]
        if name in self.racks:
            devices = [("hub", f"{name}-up"), ("hub", f"{name}-down")]
        queue = f"tbf rate {rate} burst 32kb latency 400ms" if rate else "pfifo"
        for place, device in devices:
            self.run(place, f"tc qdisc replace dev {device} root {queue}")

    def hold(self, name: str, rate: str) -> None:
        self.rates[name] = rate
        self.shape(name, rate)

    def flap(self, name: str, rate: str, slow_s: float = 3, period_s: float = 10) -> None:
        def alternate() -> None:
            while not self.ended.wait(period_s - slow_s):
                self.shape(name, rate)
                self.ended.wait(slow_s)
                self.shape(name, self.rates.get(name))

        self.flappers.append(threading.Thread(target=alternate))
        self.flappers[-1].start()

    def throttle_link(self, host: str, other: str, rate: str) -> None:
        """Holds what `host` sends to `other`, and leaves the rest at the host's own rate."""
        own = self.rates.get(host, "100gbit")
        match = f"u32 match ip dst {self.address(other)} flowid 1:1"
        self.run(
            host,
            "tc qdisc replace dev eth0 root handle 1: htb default 2",
            f"tc class add dev eth0 parent 1: classid 1:1 htb rate {rate} burst 32kb quantum 60000",
            f"tc class add dev eth0 parent 1: classid 1:2 htb rate {own} burst 32kb quantum 60000",
            f"tc filter add dev eth0 parent 1: protocol ip {match}",
        )

    def cut_off(self, host: str) -> None:
        self.run("hub", f"ip link set {host} nomaster")
