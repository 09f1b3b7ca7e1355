"""A pass takes evidence: of the elements examined, and of each limit and drill applied."""

import pytest
from harness import TRANSPORTS, needs_nccl


@pytest.mark.parametrize("via", TRANSPORTS)
def test_elements_checked_are_those_of_the_timed_outputs(collbench, via):
    run = collbench("all --counts 600 --skew 0 --groups '2,0,1' -n 5 -w 2", via, 4).expect(0)
    in_one_call = {
        "all_reduce": 3 * 600,
        "reduce": 600,
        "broadcast": 3 * 600,
        "all_gather": 3 * 1800,
        "all_gather_v": 3 * 1800,
        "gather": 1800,
        "scatter": 3 * 200,
        "reduce_scatter": 3 * 200,
        "all_to_all": 3 * 600,
        "all_to_all_v": 3 * 600,
        "collective_permute": 3 * 600,
        "barrier": 0,
    }
    found = {result["collective"]: result["elements_checked"] for result in run.results}
    skipped = {"all_gather_v": None, "all_to_all_v": None} if via == "xla" else {}
    assert found == {name: 5 * elements for name, elements in in_one_call.items()} | skipped


@needs_nccl
@pytest.mark.parametrize("working,cause", [(0, "check does not work"), (4, "examined 0 of")])
def test_a_check_kernel_that_does_nothing_is_an_error(collbench, working, cause):
    env = {"STANDIN_WORKING_CHECKS": working}
    run = collbench("all_reduce --sizes 8,4K -n 9", "nccl", env=env).expect(1)
    assert cause in run.report["summary"]
    assert run.report["suspects"] == []


@pytest.mark.parametrize(
    "line",
    [
        "broadcast --sizes 4K --data rank --onto zeros",
        "permute --sizes 4K --pairs 1:0 --onto zeros",
        "all_reduce --sizes 4K -o max --data ones --placement in",
        "all_reduce --sizes 4K -o avg --data equal --placement in",
        "all_reduce --counts 1 -o max --data rank --placement in -n 1 -w 0",
        "all_reduce --counts 1 -o max --data random --placement in -n 3 -w 0 --seed 1",
        "all_reduce --counts 1 -o min,max -d all --placement in -n 1 -w 0",
    ],
)
def test_an_answer_that_was_there_already_proves_no_write(collbench, line):
    collbench(line).expect(0)
    run = collbench(f"{line} --inject unwritten:rank=1").expect(3)
    assert {result["status"] for result in run.results} == {"wrong"}


@pytest.mark.parametrize("via", TRANSPORTS)
def test_replicas_of_an_average_must_agree(collbench, via):
    line = "all_reduce -o avg -d float32,float64 --sizes 40,4K -n 4 --seed 1"
    collbench(line, via, 3).expect(0)
    run = collbench(f"{line} --inject replicas_differ:rank=1", via, 3).expect(3)
    assert {(error["rank"], error["kind"]) for error in run.errors} == {(1, "replicas_differ")}
    assert {result["status"] for result in run.results} == {"wrong"}


@pytest.mark.parametrize(
    "line",
    [
        "reduce_scatter --shape 4x8 --dim 1",
        "scatter --shape 4x8 --dim 1 -r 1",
        "all_to_all --shape 3x4x8 --dim 2 --concat-dim 1",
        "reshard --mesh x=4 --global-shape 8x8 --from x,_ --to _,x",
        "reshard --mesh x=2,y=2 --global-shape 8x8 --from x,_ --to _,y",
    ],
)
def test_a_change_to_the_copy_that_the_library_reads(collbench, line):
    run = collbench(f"{line} -n 2 --inject input_changed:rank=1", ranks=4).expect(3)
    assert {(error["rank"], error["kind"], error["index"]) for error in run.errors} == {
        (1, "input_changed", 0)
    }


def test_a_soak_has_no_verdict_on_a_limit_that_it_never_applied(collbench):
    (collbench.folder / "p.toml").write_text('[[unsupported]]\ndtypes = ["float32"]\n')
    run = collbench("verify --duration 50ms --min-busbw 9000GB/s --profile p.toml").expect(6)
    assert "--min-busbw 9000GB/s" in run.report["summary"]
    collbench("verify --duration 50ms --max-latency 1000s").expect(0)


def test_health_clears_nobody_on_a_limit_that_it_never_applied(collbench):
    (collbench.folder / "p.toml").write_text('[[skip]]\ncases = ["*/8/*"]\nreason = "no"\n')
    line = "health --tolerance 1000000% --budget 10m --sizes 4K -n 2 --min-busbw 1KB/s"
    assert collbench(line, ranks=4).expect(0).report["health"]["good_hosts"]
    run = collbench(f"{line} --max-latency 1ns --profile p.toml", ranks=4).expect(6)
    assert run.report["health"]["good_hosts"] == []


@needs_nccl
def test_health_on_the_cpu_clears_a_gpu_host_only_if_told_to_use_the_cpu(collbench):
    line = "health --transport local --tolerance 1000000% --budget 10m --sizes 4K -n 2"
    run = collbench(line, "standin", 3, {"STANDIN_GPUS": 4}).expect(6)
    assert "4 GPUs on" in run.report["summary"]
    assert run.report["health"]["good_hosts"] == []
    collbench(f"{line} --device cpu", "standin", 3, {"STANDIN_GPUS": 4}).expect(0)


@needs_nccl
@pytest.mark.parametrize("line,step", [("kernels --compare", "open"), ("info", "count")])
def test_a_library_that_exits_is_no_pass_in_any_command(collbench, line, step):
    run = collbench(line, "standin", None, {"STANDIN_EXITS": step}, report=False).expect(1)
    assert "a library called exit()" in run.err


@pytest.mark.parametrize(
    "skipped,options,code",
    [
        ("*drill*", "", 6),
        ("*drill=stale", "--filter stale --filter overrun", 6),
        ("all_gather*", "--filter stale", 0),
        ("all_gather*", "--filter clean", 6),
    ],
)
def test_selftest_passes_only_on_its_drills(collbench, skipped, options, code):
    (collbench.folder / "p.toml").write_text(f'[[skip]]\ncases = ["{skipped}"]\nreason = "no"\n')
    collbench(f"selftest --profile p.toml {options}").expect(code)


@pytest.mark.parametrize(
    "options",
    [
        "--inject bit_flip:rank=1,call=99",
        "--inject slow:rank=1,call=99",
        "--inject slow:rank=2 --groups 0,1",
        "--inject stale:rank=1 --data ones",
    ],
)
def test_an_injected_fault_that_took_no_effect_leaves_no_verdict(collbench, options):
    run = collbench(f"all_reduce --sizes 64 -n 5 {options}", ranks=3).expect(6)
    assert "--inject" in run.report["summary"]


@pytest.mark.parametrize(
    "line,code",
    [
        ("all_reduce --groups '0,1;2' --min-busbw 1KB/s", 0),
        ("all_reduce --groups '0,1;2' --min-busbw 9000GB/s", 5),
        ("all_reduce --groups '0;1;2' --min-busbw 1KB/s", 6),
        ("broadcast --groups '0;1;2' --max-latency 1000s", 6),
        ("permute --pairs 0:0 --min-busbw 1KB/s", 6),
    ],
)
def test_a_limit_applies_only_where_a_link_is_crossed(collbench, line, code):
    run = collbench(f"{line} --sizes 1M -n 3", ranks=3).expect(code)
    assert run.results[0]["groups"][-1]["status"] == "pass"


def test_one_late_call_names_no_other_rank_as_the_slowest(collbench):
    line = "all_reduce --sizes 4K -n 20 -w 0 --max-latency 1ns"
    run = collbench(f"{line} --inject slow:rank=1,call=5,delay=50ms", ranks=4).expect(5)
    assert run.results[0]["slowest_rank"] is None
    assert "took longest" not in run.report["summary"]
