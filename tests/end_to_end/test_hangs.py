"""Ranks that hang, stop or die under mpirun, and what is left on disk."""

import os
import resource
import signal
import subprocess

import pytest
from harness import GRACE, MPI_SETTINGS, PROGRAM, needs_mpi

pytestmark = needs_mpi

LINE = "--sizes 8,16 -n 20 -w 5 --timeout 6s"


def test_a_stopped_rank_is_named(collbench):
    run = collbench.corrupted(f"all_reduce {LINE} --bad-hosts bad", "stop", 3, rank=2, call=30)
    assert run.expect(4).suspects == [("rank", [2])]
    assert "stopped answering during all_reduce/float32/sum/16/out" in run.report["summary"]
    assert [result["status"] for result in run.results] == ["pass", "timeout"]
    assert (collbench.folder / "bad").read_text() == os.uname().nodename + "\n"


def test_a_stopped_rank_0_is_named_by_another(collbench, monkeypatch):
    """mpirun wakes rank 0 up to a second before it kills it, so it may not get to write."""
    monkeypatch.setitem(MPI_SETTINGS, *next(iter(GRACE.items())))
    run = collbench.corrupted(f"all_reduce {LINE}", "stop", 3, rank=0, call=30).expect(4)
    assert run.err.count("collbench: rank 0 on ") == 1
    assert (run.report["verdict"], run.suspects) == ("timeout", [("rank", [0])])


def test_a_rank_that_dies_is_named(collbench, monkeypatch):
    monkeypatch.setitem(MPI_SETTINGS, *next(iter(GRACE.items())))
    run = collbench.corrupted(f"all_reduce {LINE}", "die", 3, rank=1, call=30).expect(4)
    assert (run.report["verdict"], run.suspects) == ("timeout", [("rank", [1])])
    assert run.results[0]["status"] == "pass"


def test_a_rank_that_falls_behind_is_named(collbench):
    run = collbench.corrupted(f"broadcast {LINE} --timing isolated", "hang", 3, rank=2).expect(4)
    assert run.suspects == [("rank", [2])]
    assert "fell behind, inside call 7 of broadcast/float32/none/8/out" in run.report["summary"]


def test_when_all_are_in_one_call_nobody_is_blamed(collbench):
    run = collbench.corrupted(f"all_reduce {LINE} --timing isolated", "hang", 3).expect(4)
    assert "all ranks are inside call 7 of all_reduce" in run.report["summary"]
    assert run.suspects == []


def test_a_hang_in_teardown_is_no_pass(collbench):
    run = collbench.corrupted(f"all_reduce {LINE}", "finalize").expect(4)
    assert "in teardown" in run.report["summary"]
    assert [result["status"] for result in run.results] == ["pass", "pass"]


def test_a_large_call_is_allowed_its_bytes(collbench):
    line = "all_reduce --sizes 128M -n 1 -w 0 --timeout 4s --init-timeout 4s"
    collbench.corrupted(line, "slow", microseconds=5_000_000).expect(0)


@pytest.mark.parametrize("absent", [0, 2])
def test_a_rank_that_never_starts_is_named(collbench, absent):
    collbench("barrier -n 1").expect(0)
    programs = [f"{PROGRAM} barrier --device cpu --timeout 6s --json {collbench.report}"] * 3
    programs[absent] = "sleep 300"
    report = collbench.each(*programs).expect(4).report
    assert (report["verdict"], report["suspects"][0]["ranks"]) == ("timeout", [absent])
    assert not list(collbench.folder.glob(".collbench-*"))


def test_ranks_that_disagree_are_told_on_what(collbench):
    run = collbench.each(*(f"{PROGRAM} barrier --device cpu -n {n}" for n in (5, 6))).expect(2)
    assert "disagree on --iters: rank 0" in run.err


def test_a_launcher_that_the_library_does_not_know(collbench):
    env = {"RANK": 0, "WORLD_SIZE": 4, "OMPI_MCA_ess_singleton_isolated": 1}
    run = collbench("barrier", "mpi", None, env).expect(1)
    assert "counts 4 processes, but Open MPI" in run.report["summary"]


def test_a_full_disk_keeps_the_last_whole_snapshot(collbench):
    process = collbench.start("all -d all -o all --sizes 64:512 -n 1 -w 0")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
    run = collbench.finish(process).expect(1)
    assert run.report["verdict"] == "incomplete"
    assert [file.name for file in collbench.folder.iterdir()] == ["report.json"]


def test_a_job_that_was_suspended_has_not_hung(collbench):
    process = collbench.start("verify --duration 1s --timeout 5s")
    process.stdout.readline()
    process.send_signal(signal.SIGSTOP)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(6)
    process.send_signal(signal.SIGCONT)
    collbench.finish(process).expect(0)
