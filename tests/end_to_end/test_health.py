import json
import subprocess

import pytest
from cluster import Cluster, is_possible
from harness import (
    CORRUPTOR,
    PROGRAM,
    TRANSPORTS,
    awkward,
    needs_mpi,
)

# Faults here are far beyond any noise, and the tolerance is too.
CALM = "--tolerance 1000000% --budget 10m --sizes 4K -n 2"


@pytest.mark.parametrize("via", TRANSPORTS)
def test_a_rank_that_corrupts_is_named(collbench, via):
    line = f"health {CALM} --inject bit_flip:rank=2 --bad-hosts bad --good-hosts good"
    report = collbench(line, via, 4).expect(3).report
    assert [(each["kind"], each["ranks"]) for each in report["suspects"]] == [("rank", [2])]
    assert (collbench.folder / "bad").read_text().split() == report["suspects"][0]["hosts"]
    assert (collbench.folder / "good").read_text() == ""


@pytest.mark.parametrize("option", ["", "--combine fastest"])
def test_a_slow_rank_is_named(collbench, option):
    line = f"health {CALM} -w 0 --max-latency 4K=160ms --inject slow:rank=1,delay=180ms --nagios"
    run = collbench(f"{line} {option}", ranks=5).expect(1)
    assert [each["ranks"] for each in run.report["suspects"]] == [[1]]
    assert run.out.startswith("COLLBENCH WARNING: rank 1 on ") and run.out.count("\n") == 1


def test_a_sound_host_passes_and_is_a_baseline(collbench):
    report = collbench(f"health {CALM} --prometheus m.prom", ranks=4).expect(0).report
    matrix = report["health"]["matrix"]
    assert [[cell is None for cell in row] for row in matrix] == [
        [a == b for a in range(4)] for b in range(4)
    ]
    assert 'collbench_verdict{verdict="pass"} 1' in (collbench.folder / "m.prom").read_text()
    collbench.report.rename(collbench.folder / "old.json")
    collbench(f"health {CALM} --baseline old.json", ranks=2).expect(0)
    for stage in report["health"]["stages"]:
        stage["time_us"] = 1e-9
    (collbench.folder / "old.json").write_text(json.dumps(report))
    run = collbench(f"health {CALM} --baseline old.json", ranks=4).expect(5)
    assert "slow all over" in run.report["summary"] and run.report["suspects"] == []
    assert "4096 bytes" in collbench("health --baseline old.json").expect(2).err
    unlike = collbench(f"health {CALM} --timing isolated --baseline old.json").expect(2)
    assert "has pipelined timing" in unlike.err


@pytest.mark.parametrize(
    "options,ranks,words",
    [(CALM, 1, "one rank"), (CALM, 2, "too few"), ("--budget 1ms", 4, "budget ran out")],
)
def test_it_says_when_it_cannot_tell(collbench, options, ranks, words):
    run = collbench(f"health {options}", ranks=ranks).expect(6)
    assert words in run.report["summary"] or "too little time" in run.report["summary"]


@pytest.mark.parametrize("via", ["local", pytest.param("mpi", marks=needs_mpi)])
def test_nagios_codes(collbench, via):
    collbench(f"health {CALM} --nagios --min-busbw 1KB/s", via).expect(0)
    assert collbench(f"health {CALM} --nagios --inject stale", via).expect(2).report
    collbench(f"health {CALM} --nagios", via).expect(3)
    collbench("health --nagios --bugdet 1s", via).expect(3)


def test_a_run_that_could_not_see_a_slow_rank_clears_nobody(collbench):
    # A transfer of 8 bytes owes nothing to bandwidth.
    run = collbench("health --sizes 8 -n 2 --tolerance 1% --good-hosts good", ranks=3)
    assert run.code in (5, 6) and run.report["health"]["resolution"] > 0.02
    assert (collbench.folder / "good").read_text() == ""


def test_each_stage_takes_its_own_limit(collbench):
    def check(limits, code):
        return collbench(f"health {CALM} --min-busbw {limits}", ranks=3).expect(code)

    check("host=1KB/s,Pairs=1KB/s", 0)
    assert "stage pairs is slow" in check("host=1KB/s,pairs=9TB/s", 5).report["summary"]
    assert "stage job is slow" in check("host=9TB/s,pairs=1KB/s", 5).report["summary"]
    assert "stage job is slow" in check("9TB/s,pairs=1KB/s", 5).report["summary"]
    assert "rail=1KB/s took effect in no case" in check("rail=1KB/s", 6).report["summary"]
    assert "did you mean" in check("hots=1KB/s", 2).err.lower()
    assert "has stages" in collbench("all_reduce --min-busbw host=1KB/s").expect(2).err


def test_a_report_with_no_one_way_stages_is_a_baseline(collbench):
    old = collbench(f"health {CALM}", ranks=3).expect(0).report
    for field in ("resolution", "transfers", "timeline"):
        del old["health"][field]
    (collbench.folder / "old.json").write_text(json.dumps(old))
    collbench(f"health {CALM} --baseline old.json", ranks=3).expect(0)


def test_a_duration_keeps_testing_but_keeps_few_results(collbench):
    run = collbench(f"health {CALM} --duration 3s --html page.html", ranks=3)
    health = run.report["health"]
    assert run.code == 0 or "too little time" in run.report["summary"]
    if run.code == 0:
        assert run.report["elapsed_s"] > 2 and len(run.results) < health["rounds"]
        assert len(health["timeline"]["units"]) == 3
        assert "Over time" in (collbench.folder / "page.html").read_text()


def test_a_stored_switch_and_flap_reach_every_writer(collbench):
    report = collbench(f"health {CALM}", ranks=3).expect(0).report
    times = [{"started": "2026-01-01T00:00:07Z", "at_s": 7.0, "duration_s": 3.0}]
    suspects = [
        {"kind": "switch", "ranks": [0], "hosts": ["a"], "reason": "<s1>", "name": 's"1'},
        {"kind": "host", "ranks": [1], "hosts": ["b"], "reason": "b", "name": None},
    ]
    suspects[0] |= {"intermittent": False}
    suspects[1] |= {"intermittent": True, "direction": "send", "slow_times": times}
    (collbench.folder / "in.json").write_text(json.dumps(report | {"suspects": suspects}))
    run = collbench("report in.json --prometheus m.prom --bad-hosts bad --html p.html", None, None)
    assert run.report["suspects"] == suspects
    assert (collbench.folder / "bad").read_text() == "b\n"
    metrics = (collbench.folder / "m.prom").read_text()
    assert 'collbench_suspect_switch{switch="s\\"1"} 1' in metrics
    assert 'collbench_suspect_intermittent{host="b",kind="host"} 1' in metrics
    page = (collbench.folder / "p.html").read_text()
    assert "suspect switch" in page and "<s1>" not in page


def test_limits_hold_for_each_size_and_group(collbench):
    line = "all_reduce --sizes 8,1K -n 2 -w 0 --groups even-odd --inject slow:rank=3,delay=500ms"
    run = collbench(f"{line} --max-latency 400ms", ranks=4).expect(5)
    assert [result["status"] for result in run.results] == ["slow", "pass"]
    assert [group["status"] for group in run.results[0]["groups"]] == ["pass", "slow"]
    assert "on ranks 1,3" in run.report["summary"]


def test_a_limit_must_meet_a_measured_case(collbench):
    run = collbench("all_gather --sizes 1K,1M -n 1 --min-busbw 1M=9TB/s", ranks=3).expect(5)
    assert [result["status"] for result in run.results] == ["pass", "slow"]
    assert "matches no case" in collbench("all_reduce --sizes 8 --min-busbw 1M=1").expect(2).err
    collbench("all_reduce --sizes 8 --max-latency 100s -n 1").expect(0)
    (collbench.folder / "p.toml").write_text("[[skip]]\ncases='*/64/*'\nreason='no'")
    collbench("all_reduce --sizes 8,64 -n 1 --min-busbw 1 --profile p.toml").expect(6)


@pytest.fixture
def cluster(tmp_path):
    if not (is_possible() and CORRUPTOR.exists()):
        pytest.skip("needs MPI, iproute2, and root for network namespaces")
    with Cluster(4, tmp_path) as hosts:
        yield hosts


def on_hosts(cluster, line, before=(), ranks=2):
    command = [*cluster.mpirun(ranks), *before, PROGRAM, *line.split(), "--device=cpu", "--json=-"]
    return json.loads(subprocess.run(command, capture_output=True, timeout=600).stdout)


def test_a_host_that_corrupts_is_named(cluster):
    layer = ["env", f"LD_PRELOAD={CORRUPTOR}", "FAULT=bit", "FAULT_CALL=-1", "FAULT_RANK=5"]
    report = on_hosts(cluster, f"health {CALM}", layer)
    assert (report["verdict"], report["health"]["bad_hosts"]) == ("wrong", ["n2"])
    assert report["health"]["good_hosts"] == ["n0", "n1", "n3"]
    assert {stage["name"] for stage in report["health"]["stages"]} == {"host", "pairs", "rail"}


@pytest.mark.skipif(not (is_possible() and CORRUPTOR.exists()), reason="needs MPI and root")
def test_a_slow_uplink_is_put_down_to_its_switch(tmp_path):
    with Cluster(6, tmp_path, [0, 1, 2, 0, 1, 2]) as cluster:
        cluster.hold("r1", "4mbit")
        (tmp_path / "racks").write_text(cluster.topology())
        options = f"--topology {tmp_path}/racks --sizes 128K -n 1 --budget 10m --tolerance 400%"
        report = on_hosts(cluster, f"health {options}", ranks=1)
    found = [(each["kind"], each["name"], each["hosts"]) for each in report["suspects"]]
    assert found == [("switch", "r1", ["n1", "n4"])]
    assert report["health"]["bad_hosts"] == []


@pytest.mark.parametrize("rank", [0, 1])
def test_a_host_that_damages_all_that_it_sends_is_named(cluster, rank):
    layer = awkward("damage", "send", call=-1, rank=rank)
    report = on_hosts(
        cluster, f"health {CALM}", ["env", *(f"{k}={v}" for k, v in layer.items())], 1
    )
    assert [suspect["hosts"] for suspect in report["suspects"]] == [[f"n{rank}"]]
    assert report["summary"].startswith(f"rank {rank} on n{rank} sent a control message")


def test_a_firewall_costs_only_a_warning(cluster):
    cluster.run("n1", "ip rule add ipproto 6 dport 999 blackhole")
    report = on_hosts(cluster, "barrier -n 1", ["env", "COLLBENCH_PORT=999"])
    assert report["verdict"] == "pass"
    assert not any("differs" in warning for warning in report["warnings"])
    assert any("cannot reach rank 0" in warning for warning in report["warnings"])


@needs_mpi
def test_a_fault_that_is_seen_once_clears_no_host(collbench):
    run = collbench.corrupted(f"health {CALM}", "bit", 4, rank=2, call=1).expect(3)
    assert [suspect["ranks"] for suspect in run.report["suspects"]] == [[2]]
    assert run.report["health"]["good_hosts"] == []
    run = collbench(f"health {CALM} --max-latency 1ns", ranks=4).expect(5)
    assert run.report["health"]["good_hosts"] == []


@needs_mpi
def test_a_hang_is_one_even_if_its_allowance_outlasts_the_budget(collbench):
    # The delay joins the allowance, as a large size would, but takes no time to set up.
    line = "health --sizes 4K -n 1 -w 1 --budget 8s --timeout 3s --inject slow:call=1,delay=10m"
    collbench.corrupted(line, "hang", call=1).expect(4)
