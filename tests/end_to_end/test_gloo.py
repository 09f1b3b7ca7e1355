"""What is particular to Gloo. The suites for every transport run on it too."""

import json
import os
import signal
import socket
import subprocess

import pytest
from cluster import Cluster, is_possible
from harness import BUILT_IN, PROGRAM, ROOT, needs_mpi

pytestmark = pytest.mark.skipif(BUILT_IN["gloo"].startswith("unavailable"), reason=BUILT_IN["gloo"])
needs_root = pytest.mark.skipif(not is_possible(with_mpi=False), reason="needs iproute2 and root")

QUICK = "-n 2 -w 0"
ENDLESS = "all_reduce --sizes 64K -n 10000000"


@pytest.fixture
def start(collbench):
    """Starts one rank with only the variables of a Kubernetes indexed Job, and a free port."""
    started = []
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        job = {"WORLD_SIZE": 3, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": holder.getsockname()[1]}

        def start_rank(line, rank, **more):
            env = job | {"RANK": rank} | more
            started.append(collbench.start(f"{line} --device cpu", None, None, env))
            return started[-1]

        yield start_rank
    for process in started:
        process.kill()
        process.communicate()


def finish(collbench, processes, code):
    return [collbench.finish(process).expect(code) for process in processes][0]


def test_auto_picks_gloo_and_the_interface_is_recorded(collbench, start):
    ranks = [start(f"all --counts 6 {QUICK}", r, GLOO_SOCKET_IFNAME="lo") for r in range(3)]
    report = finish(collbench, ranks, 0).report
    assert report["transport"]["name"] == "gloo"
    assert report["transport"]["version"] == BUILT_IN["gloo"]
    assert report["environment"]["settings"]["GLOO_SOCKET_IFNAME"] == "lo"


@needs_mpi
def test_it_runs_under_mpirun(collbench):
    run = collbench(f"all_reduce --sizes 1K --groups 2,0 --transport gloo {QUICK}", "mpirun", 3)
    assert run.expect(0).report["environment"]["launcher"] == "mpirun"


def test_own_work_is_marked_where_there_is_any_and_nowhere_else(collbench):
    line = f"all -d float32,float16 -o sum,avg --placement both --counts 6 {QUICK}"
    for result in collbench(line, "gloo").expect(0).results:
        collective, dtype, op, _, placement = result["id"].split("/")[:5]
        exchanges = collective in ("all_to_all", "all_to_all_v", "collective_permute")
        expected = {
            "own arithmetic": dtype == "float16" and op != "none",
            "own division": op == "avg",
            "whole all_reduce": collective == "reduce_scatter",
            "copy of the input": exchanges and placement == "in",
        }
        work = result.get("own_work") or ""
        assert {words: words in work for words in expected} == expected, result["id"]
        assert bool(work) == any(expected.values()), result["id"]


def test_calls_in_flight_take_several_interfaces_in_turn(collbench):
    line = "all --sizes 300K --placement both --in-flight 5 -n 10 -w 0"
    run = collbench(line, "gloo", 3, {"GLOO_SOCKET_IFNAME": "lo, lo"}).expect(0)
    assert {each["status"] for each in run.results if each["collective"] != "barrier"} == {"pass"}


def test_an_unknown_interface_is_an_error_that_replaces_an_older_pass(collbench):
    collbench("barrier -n 1").expect(0)
    run = collbench("barrier", "gloo", env={"GLOO_SOCKET_IFNAME": "lo,absent9"}).expect(1)
    assert (run.report["verdict"], run.suspects) == ("error", [])
    assert "GLOO_SOCKET_IFNAME names 'absent9'" in run.report["summary"]


def test_ranks_must_name_as_many_interfaces(collbench, start):
    names = ["lo", "lo,lo", "lo"]
    ranks = [start("barrier", rank, GLOO_SOCKET_IFNAME=names[rank]) for rank in range(3)]
    assert "as many interfaces" in finish(collbench, ranks, 1).report["summary"]


@pytest.mark.parametrize(
    "number,options,words",
    [
        (signal.SIGSTOP, "--timeout 4s", "stopped answering"),
        (signal.SIGKILL, "", "died"),
        (signal.SIGKILL, "--in-flight 4", "died"),
    ],
)
def test_a_rank_that_is_struck_is_named(collbench, start, number, options, words):
    ranks = [start(f"{ENDLESS} {options}", rank) for rank in range(3)]
    ranks[0].stdout.readline()
    ranks.pop().send_signal(number)
    run = finish(collbench, ranks, 4)
    assert run.suspects == [("rank", [2])] and words in run.report["summary"]


@needs_root
def test_hosts_find_each_other_with_only_a_jobs_variables():
    line = "health --device cpu --tolerance 1000000% --budget 10m --sizes 4K -n 2 --json -"
    command = [ROOT / "scripts/cluster", "--launcher", "job", "--", PROGRAM, *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["health"]["good_hosts"] == ["n0", "n1", "n2", "n3"]


@needs_root
def test_the_named_interface_carries_the_calls(collbench):
    """Both hosts have a second link, which MASTER_ADDR does not lead over."""
    with Cluster(2, collbench.folder) as cluster:
        cluster.run("n0", f"ip link add fast type veth peer name fast netns {cluster.prefix}-n1")
        for number, host in enumerate(cluster.hosts, 1):
            cluster.run(host, f"ip addr add 10.8.0.{number}/24 dev fast", "ip link set fast up")
        line = f"env GLOO_SOCKET_IFNAME=fast {PROGRAM} all_reduce --device cpu --sizes 1M {QUICK}"
        ranks = [collbench.spawn(pod + line.split(), os.environ) for pod in cluster.indexed_job()]
        finish(collbench, ranks, 0)
        counter = [*cluster.within("n0"), "cat", "/sys/class/net/fast/statistics/tx_bytes"]
        assert int(subprocess.check_output(counter)) > 2 << 20
