"""Libraries that end the process with a number of their own, or damage control messages."""

import json

import pytest
from harness import GRACE, awkward, needs_mpi, needs_nccl

LINE = "all_reduce --sizes 8,16 -n 20 -w 0"
VERDICTS = {1: "error", 4: "timeout"}


@needs_mpi
@pytest.mark.parametrize(
    "action,rank,number",
    [("abort", 1, 0), ("abort", 1, 2), ("abort", 0, 256), ("abort", 0, 5), ("_exit", 0, 0)],
)
def test_under_its_own_mpirun_it_exits_by_its_own_verdict(collbench, action, rank, number):
    collbench("barrier -n 1").expect(0)
    env = awkward(action, "allreduce", call=30, rank=rank, number=number)
    run = collbench.finish(collbench.start(LINE, "mpi", env=env))
    assert run.report["verdict"] == VERDICTS[run.code]
    assert run.report["transport"]["name"] == "mpi"
    assert run.suspects in ([], [("rank", [rank])])
    assert not list(collbench.folder.glob(".collbench-*"))


@needs_mpi
def test_a_run_that_aborts_in_teardown_keeps_its_results(collbench):
    env = awkward("abort", "finalize", rank=0)
    run = collbench(f"{LINE} --csv rows.csv --json -", "mpi", 1, env, report=False).expect(1)
    assert [result["status"] for result in json.loads(run.out)["results"]] == ["pass", "pass"]
    assert "all_reduce/float32/sum/16/out" in (collbench.folder / "rows.csv").read_text()


@needs_mpi
def test_wrong_data_stays_wrong_after_an_abort(collbench):
    env = awkward("abort", "finalize", rank=0)
    run = collbench(f"{LINE} --inject bit_flip:rank=0 --json -", "mpi", 1, env, report=False)
    assert json.loads(run.expect(3).out)["verdict"] == "wrong"


@needs_mpi
@pytest.mark.parametrize("at", ["allreduce", "finalize"])
def test_an_mpi_that_calls_exit_0_on_all_ranks_is_an_error(collbench, at):
    run = collbench(LINE, "mpirun", env=awkward("exit", at) | GRACE).expect(1)
    assert "called exit()" in run.report["summary"]


@needs_nccl
@pytest.mark.parametrize("step", ["count", "load", "connect", "destroy"])
def test_a_gpu_library_that_calls_exit_0_is_an_error(collbench, step):
    run = collbench(LINE, "plain", env={"STANDIN_EXITS": step}).expect(1)
    assert "called exit()" in run.report["summary"]


@needs_mpi
@pytest.mark.parametrize("rank,call", [(0, 24), (2, 0), (2, 15)])
def test_one_damaged_control_message_names_its_sender(collbench, rank, call):
    run = collbench(LINE, "mpi", 3, awkward("damage", "send", rank=rank, call=call)).expect(1)
    assert run.suspects == [("rank", [rank])] and "arrived damaged" in run.report["summary"]
