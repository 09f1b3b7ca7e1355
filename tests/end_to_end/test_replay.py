"""Replaying workloads. The readers of traces have tests of their own."""

import json
import re
import shlex

import pytest
from harness import ROOT, TRANSPORTS, needs_mpi

JOB = """
format = "collbench.workload/1"
mesh = "dp=2,tp=2"

[[call]]
name = "gather"
collective = "all_gather"
dtype = "bf16"
bytes = "8K"
groups = "tp"

[[call]]
name = "sum"
collective = "all_reduce"
bytes = 4000
groups = "dp"

[[call]]
name = "loss"
collective = "all_reduce"
dtype = "float64"
bytes = 8
op = "max"

[[call]]
name = "wait"
collective = "barrier"

[[step]]
calls = "(gather sum)*2 loss"
times = 2

[[step]]
calls = "gather wait sum loss"
"""
WEIGHTS = {
    "all_gather/bfloat16/none/8192/out/groups=0,1;2,3": 5,
    "all_reduce/float32/sum/4000/out/groups=0,2;1,3": 5,
    "all_reduce/float64/max/8/out": 3,
    "barrier/none/none/0/none": 1,
}
HEAD = 'format = "collbench.workload/1"\nranks = 4\n'
QUICK = "-n 3 -w 1"


def replay(collbench, options="", text=JOB, via="local", ranks=None, **more):
    (collbench.folder / "job.toml").write_text(text)
    return collbench(f"replay job.toml {options}", via, ranks, **more)


def listed(collbench, text, options="", ranks=None):
    return replay(collbench, f"--list {options}", text, ranks=ranks).expect(0).out.split()


def weights(run):
    return {result["id"]: result["weight"] for result in run.results}


def call(collective, **keys):
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    return f'[[call]]\ncollective = "{collective}"\n{lines}'


def test_each_distinct_call_is_a_weighted_case_and_they_add_up_to_a_step(collbench):
    run = replay(collbench, f"{QUICK} --html page.html --markdown page.md").expect(0)
    assert weights(run) == WEIGHTS
    assert run.report["world_size"] == 4
    costs = {r["id"]: r["weight"] * r["time_us"]["median"] for r in run.results}
    workload = run.report["workload"]
    assert (workload["calls"], workload["steps"], workload["not_replayed"]) == (14, 3, [])
    assert workload["time_us"] == pytest.approx(sum(costs.values()) / 3, rel=1e-5)
    rows = re.findall(r"^ +([\d.]+)% .* (\S+)$", run.out, re.M)
    assert [name for _, name in rows] == sorted(costs, key=costs.get, reverse=True)
    assert float(rows[0][0]) == pytest.approx(
        100 * max(costs.values()) / sum(costs.values()), abs=0.1
    )
    assert "replayed 14 of 14 calls (100%)" in run.out.splitlines()[-1]
    assert "Where the time goes" in (collbench.folder / "page.html").read_text()
    assert f"{rows[0][0]}%" in (collbench.folder / "page.md").read_text()
    assert rows[0][1] in collbench(f"report {keep(collbench)}", None, None, report=False).out


def keep(collbench, name="kept.json"):
    (collbench.folder / name).parent.mkdir(exist_ok=True)
    collbench.report.rename(collbench.folder / name)
    return name


def test_ranks_that_share_no_call_work_at_the_same_time(collbench):
    text = (
        HEAD
        + call("all_reduce", bytes=64, groups="0,1")
        + call("all_reduce", bytes=8, groups="2,3")
    )
    run = replay(collbench, QUICK, text).expect(0)
    slowest = max(result["time_us"]["median"] for result in run.results)
    assert run.report["workload"]["time_us"] == pytest.approx(slowest, rel=1e-5)


@pytest.mark.parametrize("via", TRANSPORTS)
def test_a_step_runs_in_order_on_every_transport(collbench, via):
    run = replay(collbench, f"{QUICK} --in-order", via=via, ranks=4).expect(0)
    found = [(r["trace_call"], r.get("sequence_calls", 1), r["weight"]) for r in run.results]
    assert found == [(1, 5, 2), (11, 1, 1), (12, 1, 1), (13, 2, 1)]
    assert run.results[0]["elements_checked"] == 3 * 4 * (2 * 4096 + 2 * 1000 + 1)


@needs_mpi
@pytest.mark.parametrize("number,place", [(5, 1), (8, 4), (14, 5)])
def test_one_wrong_bit_in_a_step_names_its_call(collbench, number, place):
    (collbench.folder / "job.toml").write_text(JOB)
    line = f"replay job.toml --in-order {QUICK}"
    run = collbench.corrupted(line, "bit", 4, call=number).expect(3)
    assert [(error["rank"], error["trace_call"]) for error in run.errors] == [(1, place)]
    assert f"call {place} of the trace" in run.report["summary"]
    assert "in step 1 (all_" in run.errors[0]["message"]


def test_the_command_that_repeats_a_wrong_call_runs_that_case_alone(collbench):
    run = replay(collbench, f"{QUICK} --shrink 2 --inject bit_flip:rank=2", ranks=3).expect(3)
    wrong = run.results[1]
    again = collbench(shlex.join(shlex.split(wrong["repeat"])[1:]), None, None).expect(3)
    assert [(r["id"], r["errors"]) for r in again.results] == [(wrong["id"], wrong["errors"])]


def test_calls_that_are_not_replayed_are_counted_with_their_reasons(collbench):
    (collbench.folder / "p.toml").write_text('[[skip]]\ncases = "barrier*"\nreason = "not today"')
    text = JOB + '[[not_replayed]]\ncount = 6\nreason = "they have no sizes"'
    filters = "--filter 'all_reduce*' --filter 'barrier*'"
    run = replay(collbench, f"{QUICK} --profile p.toml {filters}", text).expect(0)
    left = {own["reason"][:12]: own["count"] for own in run.report["workload"]["not_replayed"]}
    assert left == {"they have no": 6, "not today": 1, "--filter lef": 5}
    assert "replayed 8 of 20 calls (40%)" in run.out.splitlines()[-1]
    assert "6 calls not replayed: they have no sizes" in run.out


def test_a_replay_of_nothing_does_not_pass(collbench):
    (collbench.folder / "p.toml").write_text('[[skip]]\ncases = "*"\nreason = "not today"')
    assert replay(collbench, "--profile p.toml").expect(6).report["workload"]["time_us"] is None
    uneven = HEAD + call("all_gather", bytes=48, groups="0;1,2,3")
    assert "needs groups of equal size" in replay(collbench, "", uneven).expect(2).err


def mesh_job(mesh, *axes):
    head = f'format = "collbench.workload/1"\nmesh = "{mesh}"\n'
    return head + "".join(
        call("all_reduce", bytes=4 * (1 + i), groups=own) for i, own in enumerate(axes)
    )


@pytest.mark.parametrize(
    "old,ranks,new",
    [
        ("dp=16,tp=8", 8, "dp=2,tp=4"),
        ("dp=16,tp=8", 32, "dp=4,tp=8"),
        ("dp=2,tp=2", 6, "dp=3,tp=2"),
        ("dp=2,tp=2", 1, "dp=1,tp=1"),
        ("pp=4,dp=6,tp=8", 8, "pp=2,dp=2,tp=2"),
    ],
)
def test_groups_are_mapped_along_the_mesh(collbench, old, ranks, new):
    axes = [*re.findall(r"[a-z]+", old), "world", "dp,tp"]
    mapped = listed(collbench, mesh_job(old, *axes), ranks=ranks)
    assert mapped == listed(collbench, mesh_job(new, *axes))


def test_calls_that_would_cross_no_link_are_not_counted_as_replayed(collbench):
    run = replay(collbench, QUICK, ranks=3).expect(0)
    assert [result["collective"] for result in run.results] == ["all_reduce"] * 2 + ["barrier"]
    assert "replayed 9 of 14 calls" in run.report["summary"]


def test_a_pipeline_keeps_its_direction_and_idle_ranks_are_named(collbench):
    text = HEAD + call("permute", bytes=8, pairs="0:2,1:3")
    assert listed(collbench, text, ranks=2)[0].endswith("pairs=0:1")
    assert listed(collbench, text, ranks=8)[0].endswith("pairs=0:4,1:5,2:6,3:7")
    run = replay(collbench, QUICK, HEAD + call("permute", bytes=8, pairs="0:1")).expect(0)
    assert "No replayed call moves data to or from ranks 2-3." in run.out


def test_steps_with_no_call_count(collbench):
    text = JOB + '[[step]]\ncalls = ""\ntimes = 4'
    replay(collbench, "--save-workload saved", text, report=False).expect(0)
    assert collbench(f"replay saved {QUICK}", ranks=None).report["workload"]["steps"] == 7


def test_an_older_pass_does_not_outlive_a_bad_input(collbench):
    replay(collbench, QUICK).expect(0)
    (collbench.folder / "empty").touch()
    assert collbench.finish(collbench.start("replay empty")).expect(2).report is None


def test_roots_pairs_matrices_and_stages_are_mapped_and_other_groups_are_counted(collbench):
    text = (
        HEAD
        + call("broadcast", bytes=8, root=3)
        + call("permute", bytes=8, pairs="0:1,2:3")
        + call("all_to_all_v", matrix="1,1,4,4;1,1,4,4;0,0,2,2;0,0,2,2")
        + call("all_reduce", bytes=8, groups="2,3", times=2)
        + call("all_reduce", bytes=16, groups="0,3")
    )
    assert listed(collbench, text, ranks=8)[3] == "all_reduce/float32/sum/8/out/groups=4,5;6,7"
    run = replay(collbench, QUICK, text, ranks=2).expect(0)
    assert list(weights(run)) == [
        "broadcast/float32/none/8/out/root=1",
        "collective_permute/float32/none/8/out/pairs=0:1",
        "all_to_all_v/float32/none/48/out/matrix=2,8;0,4",
        "all_reduce/float32/sum/8/out",
    ]
    assert [own["count"] for own in run.report["workload"]["not_replayed"]] == [1]
    assert "mapped from 4 ranks" in run.report["summary"]


def store(collbench, folder, report, factors):
    """Copies of a replay, each from a later day, with its times multiplied."""
    (collbench.folder / folder).mkdir(exist_ok=True)
    for day, factor in enumerate(factors, 1):
        own = json.loads(json.dumps(report))
        own["started"] = f"2026-03-{day:02}T01:00:00Z"
        own["workload"]["time_us"] *= factor * (1 + day % 3 / 500)
        for result in own["results"]:
            result["time_us"]["median"] *= factor * (1 + day % 3 / 500)
        (collbench.folder / folder / f"{day}.json").write_text(json.dumps(own))


def test_compare_and_history_judge_the_step_beside_its_cases(collbench):
    report = replay(collbench, QUICK).expect(0).report
    store(collbench, "old", report, [1] * 8)
    store(collbench, "new", report, [1.5] * 8)
    store(collbench, "nights", report, [1] * 12 + [1.5] * 12)
    rows = collbench("compare old new", None, None).expect(5).report["comparison"]["cases"]
    assert [row["id"] for row in rows[:-1]] == list(WEIGHTS)
    assert rows[-1]["id"].startswith("step/") and rows[-1]["outcome"] == "regressed"
    assert rows[-1]["baseline_us"] == pytest.approx(report["workload"]["time_us"], rel=0.01)
    changes = collbench("history nights", None, None).expect(5).report["history"]["changes"]
    assert rows[-1]["id"] in [change["id"] for change in changes]


def test_a_shrunk_or_mapped_run_is_not_compared_with_a_full_one(collbench):
    replay(collbench, QUICK).expect(0)
    keep(collbench, "full.json")
    shrunk = replay(collbench, f"{QUICK} --shrink 4").expect(0)
    assert [result["bytes"] for result in shrunk.results] == [2048, 1000, 8, 0]
    keep(collbench, "shrunk.json")
    assert (
        "at 1/4 of its sizes"
        in collbench("compare full.json shrunk.json", None, None).expect(2).err
    )
    replay(collbench, QUICK, JOB.replace("dp=2", "dp=4"), ranks=4).expect(0)
    keep(collbench, "mapped.json")
    assert (
        "mapped from 8 ranks"
        in collbench("compare full.json mapped.json", None, None).expect(2).err
    )


def test_steps_can_be_given_for_a_trace_that_marks_none(collbench):
    text = HEAD + call("all_reduce", bytes=8, times=6)
    run = replay(collbench, f"{QUICK} --steps 3", text).expect(0)
    assert run.report["workload"]["time_us"] == pytest.approx(
        2 * run.results[0]["time_us"]["median"], rel=1e-5
    )
    assert "marks 3" in replay(collbench, "--steps 2").expect(2).err


EVERY_KEY = (
    HEAD
    + 'assumptions = ["a \\"quoted\\" \\u007f word"]\n'
    + call("all_reduce", bytes=["448", "24:int64"], op="avg", placement="in", times=3)
    + call("reduce", bytes="1.5K", root=1, groups=[[3, 1], [0, 2]])
    + call("permute", bytes=300, dtype="uint8", pairs=[[0, 1], [2, 3]])
    + call("all_to_all_v", matrix=[[1, 2], [0, 4]], groups="0,1")
    + '[[not_replayed]]\ncount = 2\nreason = "a, b [c]"'
)
EXAMPLES = sorted((ROOT / "examples/workloads").glob("*.toml"))


@pytest.mark.parametrize(
    "text", [JOB, EVERY_KEY, *(path.read_text() for path in EXAMPLES)], ids=len
)
def test_a_saved_workload_replays_as_its_source_did(collbench, text):
    options = f"{QUICK} --shrink 64 --in-order"
    first = replay(collbench, options, text).expect(0)
    replay(collbench, "--save-workload saved", text, report=False).expect(0)
    again = collbench(f"replay saved {options}", ranks=None).expect(0)
    assert weights(again) == weights(first)
    assert {**again.report["workload"], "time_us": 0} == {**first.report["workload"], "time_us": 0}


def test_a_workload_as_typed_in_another_editor_reads_the_same(collbench):
    typed = "\ufeff" + JOB.replace("collective", "Collective").replace("all_reduce", "AllReduce")
    assert listed(collbench, typed.replace("\n", "\r\n")) == list(WEIGHTS)


@pytest.mark.parametrize(
    "text,cause",
    [
        ("ranks = 2", "is no workload file"),
        (JOB.replace("workload/1", "workload/2"), "needs a newer collbench"),
        (HEAD, "has no [[call]]"),
        (HEAD + call("all_reduce"), "job.toml:4: this [[call]] needs bytes"),
        (HEAD + call("all_reduce", bytes=6), "job.toml:5: 6 bytes are no whole number"),
        (HEAD + call("all_gather", bytes=16, op="max"), "all_gather takes no op"),
        (HEAD + call("all_reduce", byts=8), "did you mean 'bytes'"),
        (HEAD + call("reduce", bytes=8, root=2, groups="0,1"), "from 0 to 1"),
        (HEAD + call("all_reduce", bytes=8, groups="0,4"), "rank 4 is out of range"),
        (HEAD + call("all_to_all_v", matrix="1,2;3,4"), "a row for each of 4 members"),
        (JOB.replace("wait sum", "sum"), "no [[step]] names this call"),
        (JOB.replace("wait sum", "wait some"), "no [[call]] has the name 'some'"),
        (JOB.replace("sum)*2", "sum*2"), "never closed"),
        (JOB.replace("*2", "*9999999*9999999"), "at most 50000000 calls"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_workload_is_refused_with_its_cause(collbench, text, cause):
    assert cause in replay(collbench, "", text).expect(2).err


def test_a_trace_is_never_written_over(collbench):
    line = "h:1:1 [0] NCCL INFO AllReduce: opCount 0 sendbuff 0x1 recvbuff 0x1 count 8 datatype 7 "
    line += "op 0 root 0 comm 0x2 [nranks=2] stream 0x3\n"
    (collbench.folder / "logs").mkdir()
    for name in "ab":
        (collbench.folder / "logs" / name).write_text(line)
    for words in ("--save-workload logs/a logs/b", "logs --json logs/a"):
        assert (
            "logs/a is a trace"
            in collbench(f"replay {words}", None, None, report=False).expect(2).err
        )
    assert (collbench.folder / "logs/a").read_text() == line


def test_a_workload_is_never_written_over(collbench):
    for option in ("--save-workload", "--csv"):
        run = replay(collbench, f"{option} job.toml", report=False).expect(2)
        assert "both read and written" in run.err
    assert (collbench.folder / "job.toml").read_text() == JOB
