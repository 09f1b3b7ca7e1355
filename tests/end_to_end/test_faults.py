"""Faults put into MPI from outside, which collbench is not told of."""

import pytest
from harness import needs_mpi

pytestmark = needs_mpi

CALLS = "-n 20 -w 5 --seed 1"
FAULTS = "bit stale swapped unwritten overrun underrun input dropped doubled max precision garbage"


@pytest.mark.parametrize("size", ["16", "4K", "1M", "3M"])
@pytest.mark.parametrize("fault", FAULTS.split())
def test_each_fault_in_one_call_is_caught(collbench, fault, size):
    run = collbench.corrupted(f"all_reduce --sizes {size} {CALLS}", fault).expect(3)
    assert run.report["verdict"] == run.results[0]["status"] == "wrong"
    assert run.results[0]["calls_wrong"] == 1
    assert {(error["rank"], error["call"]) for error in run.errors} == {(1, 7)}
    assert run.out.splitlines()[-1].startswith("WRONG: rank 1 on ")


@pytest.mark.parametrize(
    "size,calls,first",
    [
        ("16", CALLS, 0),
        ("16", "-n 20 -w 0", 0),
        ("4K", CALLS, 0),
        ("4K", "--timing isolated", 0),
        ("3M", CALLS, 0),
        ("3M", CALLS, 7),
        ("1M", CALLS, 20),
    ],
)
def test_an_old_copy_of_an_address_is_caught(collbench, size, calls, first):
    collbench.corrupted(f"all_reduce --sizes {size} {calls}", "old_copy", call=first).expect(3)


@pytest.mark.parametrize("call", [7, 8, 23, 24])
def test_a_change_deep_in_a_large_input_is_put_down_to_its_own_rank(collbench, call):
    # The next call sends that element to the other rank.
    run = collbench.corrupted(f"all_to_all --sizes 3M {CALLS}", "input", at=100000, call=call)
    (error,) = run.expect(3).errors
    assert error["kind"] == "input_changed"
    assert (error["rank"], error["call"], run.results[0]["calls_wrong"]) == (1, call, 1)


def test_a_change_that_no_output_shows_is_found_later(collbench):
    run = collbench.corrupted(f"reduce -o max --sizes 3M {CALLS}", "input", at=100000).expect(3)
    assert [(error["rank"], error["kind"]) for error in run.errors] == [(1, "input_changed")]


@pytest.mark.parametrize("size", ["64K", "3M"])
def test_a_write_just_before_a_sliding_input(collbench, size):
    (error,) = collbench.corrupted(f"all_reduce --sizes {size} {CALLS}", "before_input").errors
    assert (error["kind"], error["buffer"], error["index"]) == ("overrun", "input", -1)


@pytest.mark.parametrize("fault", ["unwritten", "stale"])
def test_an_output_left_from_the_last_call_is_told_from_its_result(collbench, fault):
    run = collbench.corrupted(f"all_gather --sizes 1M {CALLS}", fault, ranks=3).expect(3)
    assert {(error["kind"], error["call"]) for error in run.errors} == {(fault, 7)}


@pytest.mark.parametrize("length", [256, 512, 1024, 4096])
def test_blocks_that_changed_places_are_not_taken_for_old_ones(collbench, length):
    line = f"all_reduce --sizes 256K -d int32 {CALLS}"
    run = collbench.corrupted(line, "swapped", at=8192, length=length // 2).expect(3)
    assert [error["kind"] for error in run.errors] == ["misplaced"]


@pytest.mark.parametrize("ranks,bits", [(3, 13), (4, 16)])
def test_truncated_inputs_are_lost_precision(collbench, ranks, bits):
    run = collbench.corrupted(
        "all_reduce --sizes 64K -n 40 --seed 1", "truncated", ranks, bits=bits
    )
    assert {error["kind"] for error in run.expect(3).errors} == {"precision"}


@pytest.mark.parametrize("call", [0, 4, 5, 24])
def test_first_and_last_calls_are_checked(collbench, call):
    run = collbench.corrupted(f"all_reduce --sizes 40K {CALLS}", "bit", call=call, at=10239, rank=0)
    (error,) = run.expect(3).errors
    assert (error["rank"], error["call"], error["index"], error["wrong"]) == (0, call, 10239, 1)
    assert error["expected"] != error["actual"]
    assert error["host"] == run.report["environment"]["ranks"][0]["host"]


def test_every_collective_is_checked(collbench):
    line = "all -d float32,e5m2,uint64 --sizes 96 -r 1 -n 1 -w 0"
    run = collbench.corrupted(line, "bit", call=-1).expect(3)
    passed = {result["collective"] for result in run.results if result["status"] != "wrong"}
    assert passed == {"barrier"}


@pytest.mark.parametrize("fault", ["unwritten", "stale", "dropped", "overrun"])
def test_in_place(collbench, fault):
    collbench.corrupted(f"all_reduce --sizes 64 --placement in {CALLS}", fault).expect(3)


@pytest.mark.parametrize("collective", ["reduce", "gather"])
def test_a_non_roots_output_must_be_left_alone(collbench, collective):
    (error,) = collbench.corrupted(f"{collective} --sizes 64 {CALLS}", "bit", at=3).expect(3).errors
    assert (error["kind"], error["index"]) == ("overrun", 3)


@pytest.mark.parametrize(
    "fault,kind,buffer,index",
    [
        ("overrun", "overrun", "output", 5),
        ("underrun", "overrun", "output", -1),
        ("input", "input_changed", "input", 0),
        ("unwritten", "unwritten", "output", 0),
    ],
)
def test_errors_say_where(collbench, fault, kind, buffer, index):
    (error,) = collbench.corrupted(f"all_reduce --counts 5 --offset 1 {CALLS}", fault).errors
    assert (error["kind"], error["buffer"], error["index"]) == (kind, buffer, index)


@pytest.mark.parametrize("microseconds", [0, 5000])
def test_a_barrier_that_does_not_wait(collbench, microseconds):
    run = collbench.corrupted("barrier -n 2", "barrier", microseconds=microseconds).expect(3)
    assert {error["kind"] for error in run.errors} == {"missing_contribution"}


def test_a_barrier_that_ignores_one_rank(collbench):
    run = collbench.corrupted("barrier -n 2", "deaf_barrier", ranks=3, source=2).expect(3)
    assert {error["source_rank"] for error in run.errors} == {2}


def test_with_no_checks_it_says_so(collbench):
    run = collbench.corrupted(f"all_reduce --sizes 64 --check none {CALLS}", "bit").expect(0)
    assert run.report["verdict"] == run.results[0]["status"] == "unchecked"
    assert run.results[0]["calls_checked"] == 0


def test_a_hang_ends_with_a_report(collbench):
    run = collbench.corrupted(f"all_reduce --sizes 8,16 --timeout 5s {CALLS}", "hang", call=30)
    assert run.expect(4).report["verdict"] == "timeout"
    assert [result["status"] for result in run.results] == ["pass", "timeout"]


def test_wrong_data_outranks_a_hang_in_the_next_call(collbench):
    run = collbench.corrupted(f"all_reduce --sizes 1M --timeout 5s {CALLS}", "bit_then_hang")
    assert [error["call"] for error in run.expect(3).errors] == [7]


def test_a_launch_that_fails_says_why_and_leaves_no_older_pass(collbench):
    collbench("barrier -n 1").expect(0)
    run = collbench.finish(collbench.start("barrier", "mpi", env={"OMPI_MCA_pml": "none"}))
    assert run.expect(1).report["verdict"] == "error"
    assert run.err != ""


@pytest.mark.parametrize("rank", [0, 1])
def test_a_failed_call_is_an_error(collbench, rank):
    run = collbench.corrupted(f"all_reduce --sizes 8 {CALLS}", "error", rank=rank).expect(1)
    assert run.report["summary"].startswith(f"rank {rank} on ")
    assert run.report["verdict"] == "error"
    assert "MPI_Allreduce failed" in run.report["summary"]


def test_the_time_is_that_of_the_calls(collbench):
    run = collbench.corrupted("all_reduce --sizes 8 -n 4 -w 0", "slow", microseconds=3000)
    assert run.expect(0).results[0]["time_us"]["min"] >= 3000
