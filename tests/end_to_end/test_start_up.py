"""First contact with libraries that are slow to start, too old or talkative."""

import json
import os

import pytest
from harness import GRACE, PROGRAM, awkward, needs_mpi, needs_nccl

FOR_EVER = 10**7  # milliseconds
HEALTH = "health --sizes 4K -n 2 --tolerance 1000000% --min-busbw 1KB/s"


def slow(steps, milliseconds=FOR_EVER, **more):
    return {"STANDIN_SLOW": steps, "STANDIN_SLOW_MS": milliseconds, **more}


def assert_slow_start(run):
    assert "raise --init-timeout" in run.expect(1).report["summary"]
    assert (run.report["verdict"], run.suspects) == ("error", [])


@needs_nccl
@pytest.mark.parametrize(
    "step", ["count", "load", "open", "init", "register", "connect", "split", "connect-group"]
)
def test_each_step_of_a_gpu_start_has_the_starts_deadline(collbench, step):
    line = "all_reduce --sizes 8 --groups 1,0 --register local --init-timeout 1s"
    assert_slow_start(collbench(line, "nccl", env=slow(step)))


@needs_mpi
@pytest.mark.parametrize("at", ["init", "barrier", "split", "allreduce"])
def test_each_step_of_an_mpi_start_has_the_starts_deadline(collbench, at):
    line = "all_reduce --sizes 8 --groups 1,0 --init-timeout 2s"
    assert_slow_start(collbench(line, "mpi", env=awkward("sleep", at, number=FOR_EVER)))
    assert not list(collbench.folder.glob(".collbench-*"))


@needs_nccl
def test_a_slow_start_is_outside_the_timeout_and_the_budget(collbench):
    env = slow("init", 4000, STANDIN_GPUS=2, STANDIN_ONLY_GPU=1)
    run = collbench(f"{HEALTH} --timeout 3s --budget 3s", "nccl", env=env)
    # A busy machine may still use the budget up, but only after the first case.
    assert run.code in (0, 6) and run.results[0]["status"] == "pass"


@needs_mpi
def test_ranks_wait_for_one_that_is_slow_in_mpi_init(collbench):
    env = awkward("sleep", "init", rank=1, number=6000)
    collbench("barrier -n 1 --timeout 4s", "mpi", env=env).expect(0)


@needs_nccl
def test_nccl_may_connect_in_the_first_call_of_each_collective(collbench):
    line = "all_reduce,broadcast --sizes 8 -n 1 --timeout 3s"
    collbench(line, "nccl", env=slow("connect", 3500)).expect(0)


@needs_nccl
def test_a_later_round_that_is_slow_to_connect_uses_the_budget_up(collbench):
    env = slow("connect-group", STANDIN_GPUS=4, STANDIN_ONLY_GPU=2)
    run = collbench(f"{HEALTH} --timeout 3s --budget 4s", "nccl", 4, env).expect(6)
    assert run.suspects == [] and run.report["health"]["good_hosts"] == []


@needs_mpi
@pytest.mark.parametrize("at,rank", [("init", 2), ("init", 0), ("split", 2)])
def test_a_rank_that_stops_during_the_start_is_named_in_time(collbench, at, rank):
    line = "all_reduce --sizes 8 --groups 1,0 --timeout 4s --init-timeout 1h"
    run = collbench(line, "mpi", 3, awkward("stop", at, rank=rank) | GRACE).expect(4)
    assert run.suspects == [("rank", [rank])]


@needs_mpi
def test_a_short_init_timeout_does_not_hide_a_rank_that_never_starts(collbench):
    line = f"{PROGRAM} barrier --device cpu --timeout 4s --init-timeout 2s --json report.json"
    assert collbench.each(line, "sleep 300").expect(4).suspects == [("rank", [1])]


@needs_nccl
@pytest.mark.parametrize(
    "env,cause,is_bad",
    [
        ({"STANDIN_DRIVER": 11040}, "the NVIDIA driver supports CUDA 11.4", False),
        ({"STANDIN_DRIVER": 0}, "no NVIDIA driver", False),
        ({"STANDIN_NCCL_VERSION": 21605}, "2.18 or later is needed", False),
        ({"STANDIN_GPUS": 0}, "no CUDA-capable device", True),
        ({"STANDIN_GPUS": 7}, "its processes see 7", True),
    ],
)
def test_only_missing_gpus_put_a_host_on_the_drain_list(collbench, env, cause, is_bad):
    run = collbench(f"{HEALTH} --expect-gpus 8 --bad-hosts bad", "plain", env=env).expect(1)
    assert cause in run.err.splitlines()[-1]
    assert bool((collbench.folder / "bad").read_text()) == is_bad


@needs_nccl
def test_too_few_ranks_for_a_hosts_gpus_is_not_its_fault(collbench):
    run = collbench("barrier --expect-gpus 8", "nccl").expect(1)
    assert "start a rank for each" in run.report["summary"] and run.suspects == []


@needs_nccl
@pytest.mark.parametrize(
    "kind,env", [("symmetric", {"STANDIN_NO_WINDOWS": 1}), ("local", {"NCCL_LOCAL_REGISTER": 0})]
)
def test_memory_that_nccl_did_not_register_is_no_pass(collbench, kind, env):
    run = collbench(f"all_reduce --sizes 8 --register {kind}", "nccl", env=env).expect(6)
    assert "NCCL registered no" in run.results[0]["reason"]


@pytest.mark.parametrize(
    "via,path",
    [
        pytest.param("nccl", "/dev/stdout", marks=needs_nccl),
        pytest.param("shared-gpu", "-", marks=needs_nccl),
        pytest.param("mpirun-nccl", "-", marks=[needs_nccl, needs_mpi]),
        pytest.param("mpi", "-", marks=needs_mpi),
    ],
)
def test_what_libraries_print_stays_out_of_a_report(collbench, via, path):
    env = awkward("") if via == "mpi" else {"NCCL_DEBUG": "INFO"}
    run = collbench(f"barrier -n 1 --json {path}", via, env=env, report=False).expect(0)
    assert json.loads(run.out)["verdict"] == "pass"
    assert run.err.count("INFO rank 0") > 1 and run.err.count("INFO rank 1") > 1


@needs_nccl
def test_what_libraries_print_is_not_lost_on_a_hang(collbench):
    env = slow("destroy", NCCL_DEBUG="INFO")
    run = collbench("barrier -n 1 --timeout 3s --json -", "shared-gpu", env=env, report=False)
    assert json.loads(run.expect(4).out)["verdict"] == "timeout"
    assert "rank 0: destroy" in run.err and "rank 1: destroy" in run.err


@needs_mpi
def test_a_setting_that_differs_between_ranks_is_named(collbench):
    line = f"{PROGRAM} barrier -n 1 --device cpu --json report.json"
    other = f"env NCCL_ALGO=Tree CUDA_VISIBLE_DEVICES=1 {line}"
    warnings = collbench.each(line, other, line).expect(0).report["warnings"]
    assert [warning for warning in warnings if "differs" in warning] == [
        "NCCL_ALGO differs between ranks: 'Tree' on rank 1, unset on ranks 0,2"
    ]


@needs_mpi
def test_the_repeat_command_carries_the_librarys_settings(collbench):
    env = {"OMPI_MCA_coll_tuned_allreduce_algorithm": 4, "UCX_TLS": "a b", "UCX_TOKEN": "hush"}
    run = collbench("all_reduce --sizes 4K -n 1 --inject bit_flip:rank=1", "mpirun", env=env)
    repeat = run.expect(3).results[0]["repeat"]
    assert "hush" not in repeat
    bare = {**os.environ, "LSAN_OPTIONS": "detect_leaks=0", "TMPDIR": collbench.folder}
    again = collbench.spawn(["sh", "-c", f"{repeat} --json report.json"], bare)
    settings = collbench.finish(again).expect(3).report["environment"]["settings"]
    assert (settings["OMPI_MCA_coll_tuned_allreduce_algorithm"], settings["UCX_TLS"]) == (
        "4",
        "a b",
    )
