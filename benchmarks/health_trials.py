"""Trials of the health check on hosts that are network namespaces."""

import json
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cluster import Cluster
from programs import COLLBENCH


@dataclass(frozen=True)
class Layout:
    racks: tuple[int, ...]
    has_topology: bool = True
    is_busy: bool = False  # A spinning process is added for each core.
    ranks_per_host: int = 1

    def __str__(self) -> str:
        notes = [
            "+".join(map(str, self.racks)),
            f"{self.ranks_per_host} ranks each" * (self.ranks_per_host > 1),
            "no topology" * (not self.has_topology),
            "busy" * self.is_busy,
        ]
        return ", ".join(filter(None, notes))


@dataclass(frozen=True)
class Scenario:
    layouts: list[Layout]  # Trials take them in turn.
    spoil: Callable[[Cluster], object] = lambda _: None
    options: str = ""
    host_rate: str | None = "100mbit"


def narrow_uplinks(cluster: Cluster) -> None:
    for rack in cluster.racks:
        cluster.hold(rack, "40mbit")


RACKS = [
    Layout((3, 3, 3)),
    Layout((2, 2, 2), is_busy=True),
    Layout((4, 3, 2)),
    Layout((3, 3, 3), has_topology=False),
    Layout((3, 3, 4), is_busy=True),
]
ANY = [
    Layout((5,), has_topology=False),
    Layout((8,), has_topology=False, is_busy=True),
    Layout((2, 2, 2)),
    Layout((3, 3, 4), is_busy=True),
    Layout((5,), has_topology=False, ranks_per_host=2),
]
SCENARIOS = {
    "healthy": Scenario(ANY),
    "narrow": Scenario(RACKS, narrow_uplinks),
    "host80": Scenario(ANY, lambda cluster: cluster.hold("n2", "80mbit")),
    "host90": Scenario(ANY, lambda cluster: cluster.hold("n2", "90mbit"), "--tolerance 5%"),
    "link": Scenario(ANY, lambda cluster: cluster.throttle_link("n1", "n3", "40mbit")),
    "uplink": Scenario(RACKS, lambda cluster: cluster.hold("r1", "40mbit")),
    "flap": Scenario(ANY, lambda cluster: cluster.flap("n2", "30mbit"), "--duration 40s"),
    "steady": Scenario(ANY, options="--duration 40s"),
    "cpus": Scenario(ANY, lambda cluster: cluster.hold("n2", "500mbit"), host_rate=None),
}


def trial(scenario: Scenario, layout: Layout) -> Any:
    racks = [rack for rack, size in enumerate(layout.racks) for _ in range(size)]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cluster = stack.enter_context(Cluster(len(racks), folder, racks))
        for host in cluster.hosts if scenario.host_rate else []:
            cluster.hold(host, str(scenario.host_rate))
        scenario.spoil(cluster)
        for _ in os.sched_getaffinity(0) if layout.is_busy else []:
            spinner = stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"]))
            stack.callback(spinner.kill)
        (folder / "topology.conf").write_text(cluster.topology())
        options = f"health --device cpu --json report.json {scenario.options}"
        options += " --topology topology.conf" * layout.has_topology
        command = [*cluster.mpirun(layout.ranks_per_host), COLLBENCH, *options.split()]
        subprocess.run(command, cwd=folder, capture_output=True)
        return json.loads((folder / "report.json").read_text())


def outcome_of(report: Any) -> str:
    suspects = [
        f"{'intermittent ' * each['intermittent']}{each['kind']} {'-'.join(each['hosts'])}"
        for each in report["suspects"]
    ]
    return f"{report['verdict']}: {', '.join(suspects) or 'nobody'}"


def health(trials: int) -> None:
    """Who is blamed for a fault on n2, r1 or the link from n1 to n3. SCENARIOS=A,B chooses some"""
    for name in os.environ.get("SCENARIOS", ",".join(SCENARIOS)).split(","):
        scenario = SCENARIOS[name]
        outcomes: Counter[str] = Counter()
        for number in range(trials):
            layout = scenario.layouts[number % len(scenario.layouts)]
            report = trial(scenario, layout)
            outcomes[outcome_of(report)] += 1
            resolution = report["health"]["resolution"] or 1
            print(
                f"  {layout}: {report['elapsed_s']:.1f} s, resolution {resolution:.2f},",
                report["summary"],
                flush=True,
            )
        print(name, dict(outcomes), flush=True)
