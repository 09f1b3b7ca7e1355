"""--algorithms, on Open MPI and on the stand-in NCCL."""

import json
import shlex
import struct

import pytest
from harness import BUILD, needs_mpi, needs_nccl

LAYER = {"LD_PRELOAD": BUILD / "tests/libalgorithm-mpi.so"}
RING = 4


def by_algorithm(run):
    return {result["qualifiers"].get("algorithm"): result for result in run.results}


def having(status, run):
    return {name for name, result in by_algorithm(run).items() if result["status"] == status}


@needs_mpi
def test_only_the_forced_algorithm_meets_its_fault_and_the_command_repeats_it(collbench):
    env = LAYER | {"ALGORITHM_BAD": RING, "ALGORITHM_FAULT": "wrong"}
    run = collbench("all_reduce --sizes 256K -n 2 --algorithms all", "mpi", env=env).expect(3)
    assert having("wrong", run) == {"ring"}
    assert having("pass", run) >= {None, "basic_linear", "rabenseifner", "segmented_ring:64K"}
    assert having("skipped", run) == {"segmented_ring"}
    wrong = by_algorithm(run)["ring"]
    assert wrong["id"] == "all_reduce/float32/sum/262144/out/algorithm=ring"
    words = shlex.split(wrong["repeat"])
    again = collbench(shlex.join(words[words.index("all_reduce") :]), None, None, env).expect(3)
    assert [result["id"] for result in again.results] == [wrong["id"]]


@needs_mpi
def test_open_mpi_really_runs_the_algorithm(collbench):
    """Floats that are added in another order round otherwise."""
    line = "all_reduce --counts 64 --data random --seed 1 -n 1 --algorithms basic_linear,Ring"
    collbench(f"{line} --dump dump.json", "mpi", 3).expect(0)

    def order_of(case):
        """The ranks whose input may have been added last in every element."""

        def single(number):
            return struct.unpack("f", struct.pack("f", float(number)))[0]

        inputs = [list(map(single, rank["input"])) for rank in case["ranks"]]
        output = list(map(single, case["ranks"][0]["output"]))
        return {
            last
            for last in range(3)
            if output
            == [
                single(single(row[last - 1] + row[last - 2]) + row[last])
                for row in zip(*inputs, strict=True)
            ]
        }

    linear, ring = json.loads((collbench.folder / "dump.json").read_text())["cases"]
    assert (order_of(linear), order_of(ring)) == ({0}, set())


@needs_mpi
def test_what_would_fail_or_fall_back_is_skipped_and_alone_is_no_pass(collbench):
    names = "two_proc,neighbor,recursive_doubling,chain"
    run = collbench(
        f"all_gather_v,all_gather --sizes 96 -n 1 --algorithms default,{names}", "mpirun", 3
    ).expect(6)
    assert having("skipped", run) == set(names.split(","))
    assert "2 ranks" in by_algorithm(run)["two_proc"]["reason"]
    assert "--algorithms took effect in no case" in run.report["summary"]


@needs_mpi
def test_the_suite_runs_with_every_algorithm(collbench):
    run = collbench("verify --algorithms all --filter 'frameworks/*'", "mpirun")
    assert having("pass", run.expect(0)) >= {None, "knomial", "ring", "butterfly"}
    in_flight = [r for r in run.results if {"in_flight", "algorithm"} <= r["qualifiers"].keys()]
    assert {result["status"] for result in in_flight} == {"skipped"}


@needs_mpi
@pytest.mark.parametrize(
    "settings",
    [
        {"coll": "^tuned"},
        {"coll_basic_priority": "90", "coll_tuned_dynamic_rules_filename": "a.txt"},
    ],
)
def test_settings_that_would_hide_the_algorithm_are_named(collbench, settings):
    env = {f"OMPI_MCA_{name}": value for name, value in settings.items()}
    run = collbench("all_reduce --sizes 1K --algorithms ring", "mpirun", env=env).expect(2)
    assert [word for pair in env.items() for word in pair if word not in run.err] == []


@needs_mpi
def test_an_unknown_algorithm_lists_the_known(collbench):
    run = collbench("all_reduce --algorithms rng --device cpu", None).expect(2)
    assert "unknown algorithm 'rng'; all_reduce has basic_linear, " in run.err


def test_a_transport_with_no_algorithms_says_so(collbench):
    assert "no algorithms" in collbench("all_reduce --algorithms all").expect(2).err


@needs_nccl
@pytest.mark.parametrize("via", ["nccl", "shared-gpu"])
def test_nccl_runs_what_it_has_and_skips_the_rest(collbench, via):
    line = "all_reduce,all_gather,reduce_scatter,reduce,broadcast --sizes 64 -n 1 --algorithms all"
    run = collbench(line, via, env={"STANDIN_NCCL_WRONG": "tree"}).expect(3)
    assert {name.split(":")[0] for name in having("wrong", run)} == {"tree"}
    assert having("pass", run) >= {None, "ring", "ring:ll", "ring:simple:4"}
    assert having("skipped", run) >= {"nvls", "pat", "collnet_chain"}


@needs_nccl
def test_nccl_may_have_an_algorithm_for_only_some_operators(collbench):
    line = "all_reduce --sizes 64 -n 1 -o prod,sum --groups 2,0 --algorithms NVLS"
    run = collbench(line, "nccl", 3, {"STANDIN_NVLS": 1}).expect(0)
    assert [result["status"] for result in run.results] == ["skipped", "pass"]


@needs_nccl
def test_nccl_refusals(collbench):
    line = "all_reduce --sizes 64 --algorithms"
    assert "ring:simple" in collbench(f"{line} ring:ll128", "nccl").expect(2).err
    assert "needs NCCL 2.24" in collbench(f"{line} all", "old-nccl").expect(2).err
    (collbench.folder / ".nccl.conf").write_text("NCCL_PROTO=LL\n")
    env = {"HOME": collbench.folder, "NCCL_MAX_CTAS": 2}
    assert (
        "NCCL_PROTO=LL, NCCL_MAX_CTAS=2" in collbench(f"{line} all", "nccl", env=env).expect(2).err
    )
