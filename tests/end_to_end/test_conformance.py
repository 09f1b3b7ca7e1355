"""One suite for every transport."""

import pytest
from harness import (
    EXTENDED,
    needs_mpi,
    needs_nccl,
    transport_parameters,
    transport_table,
    without_xla,
)

# The product's, and the made-up one in tests/relay.
TRANSPORTS = transport_parameters(transport_table(EXTENDED))
QUICK = "-n 2 -w 0 --seed 1"
LIMITS = {
    "nccl": ("into one buffer", "16-bit integers", "scale fp8 on one rank", "need NCCL 2.24"),
    "xla": ("blocks differ in length", "have the same extent"),
}


def assert_conforms(run):
    run.expect(0)
    assert run.report["verdict"] == "pass"
    assert len({result["id"] for result in run.results}) == run.report["cases_planned"]
    for result in run.results:
        if result["status"] == "skipped":
            limits = LIMITS.get(run.report["transport"]["name"], ())
            reasons = (
                *limits,
                "could hide a dropped rank",
                "equal size",
                "e5m2 cannot hold",
                "no size has",
            )
            assert any(reason in result["reason"] for reason in reasons), result
        else:
            assert result["status"] == "pass"
            assert result["calls"] == result["calls_checked"] == 2
            assert result["time_us"]["median"] > 0


@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("via", without_xla(TRANSPORTS))
class TestEveryTransport:
    def test_types_and_operators(self, collbench, via, ranks):
        run = collbench(f"all -d all -o all --placement both --counts 67 {QUICK}", via, ranks)
        assert_conforms(run)
        assert len(run.results) == (3 * 5 + 8) * 14 * 2 + 1

    def test_roots_counts_offsets_and_skews(self, collbench, via, ranks):
        line = "all -d int8,float64 -r all --counts 1,7,4099 --offset 3 --skew 0,1 --placement both"
        assert_conforms(collbench(f"{line} {QUICK}", via, ranks))


@pytest.mark.parametrize("via", TRANSPORTS)
class TestEveryTransportOnce:
    def test_groups(self, collbench, via):
        groups = "--groups even-odd --groups '3,1;0,2' --groups '2,0,3;1' --groups 3,0"
        run = collbench(f"all --counts 24 {groups} --mesh a=2,b=2 --axes b {QUICK}", via, 4)
        assert_conforms(run)
        unequal = next(r for r in run.results if r["id"].endswith("96/out/groups=2,0,3;1"))
        assert [group["ranks"] for group in unequal["groups"]] == [[2, 0, 3], [1]]
        slowest = max(group["time_us"]["median"] for group in unequal["groups"])
        assert unequal["time_us"]["median"] == slowest

    def test_pairs(self, collbench, via):
        pairs = "--pairs shift:2 --pairs shift:0 --pairs 0:1,1:2 --pairs 2:2"
        run = collbench(f"permute --sizes 12,300K --placement both {pairs} {QUICK}", via, 3)
        assert_conforms(run)

    def test_large_buffers_and_isolated_timing(self, collbench, via):
        run = collbench(f"all --sizes 1000003 --timing isolated --placement both {QUICK}", via, 3)
        assert_conforms(run)
        assert run.results[0]["time_us"]["p99"] is None


@pytest.mark.parametrize("via", without_xla(TRANSPORTS))
def test_rank_data(collbench, via):
    assert_conforms(collbench(f"all -d all -o all --counts 6 --data rank {QUICK}", via, 3))


@needs_nccl
@pytest.mark.parametrize(
    "via", ["old-nccl", "shared-gpu", pytest.param("mpirun-nccl", marks=needs_mpi)]
)
def test_other_ways_to_run_nccl(collbench, via):
    run = collbench(f"all -d bf16,e4m3,int16 --counts 67 --placement both {QUICK}", via, 3)
    assert_conforms(run)
    assert run.report["transport"]["name"] == "nccl"
    assert run.report["shared_gpu"] == (via == "shared-gpu")


@needs_nccl
@needs_mpi
def test_several_gpus_in_each_of_several_processes(collbench):
    run = collbench(f"all --counts 8 -g 2 --groups even-odd {QUICK}", "mpirun-nccl", 2)
    assert_conforms(run)
    assert len({rank["gpu_uuid"] for rank in run.report["environment"]["ranks"]}) == 4


def test_many_local_ranks(collbench):
    run = collbench(f"all_reduce,all_to_all,barrier -d e5m2 --sizes 1K {QUICK}", "local", 96)
    assert_conforms(run)


def test_a_new_transport_brings_its_own_options_and_settings(collbench):
    folder = collbench.folder / "elsewhere"
    folder.mkdir()
    line = f"all_reduce --sizes 1K --relay-folder {folder} {QUICK}"
    run = collbench(line, "relay", env={"RELAY_MODE": "calm"})
    assert_conforms(run)
    assert run.report["transport"]["version"] == f"files in {folder}"
    assert run.report["environment"]["settings"]["RELAY_MODE"] == "calm"
    assert list(folder.iterdir())
    assert "--relay-folder PATH" in collbench("all_reduce --help", "relay", report=False).out
