import json
import signal
import time

import pytest
from harness import PROGRAM, ROOT

FROZEN = ROOT / "tests/fixtures/report-1.json"
SMALL, LARGE = "all_reduce/float32/sum/8/out", "all_reduce/float32/sum/1048576/out"


def report(times, **fields):
    results = [
        {"id": name, "bytes": int(name.split("/")[3]), "status": "pass", "time_us": {"median": us}}
        for name, us in times.items()
    ]
    head = {"schema": "collbench.report/1", "verdict": "pass", "world_size": 2}
    return json.dumps(head | {"transport": {"name": "mpi"}, "results": results} | fields)


@pytest.fixture
def compare(collbench):
    def run(baseline, candidate, options=""):
        for side, launches in (("a", baseline), ("b", candidate)):
            folder = collbench.folder / side
            folder.mkdir(exist_ok=True)
            for old in folder.iterdir():
                old.unlink()
            for number, text in enumerate(launches):
                (folder / f"{number}.json").write_text(text)
        return collbench(f"compare a b {options}", None, None)

    return run


def launches(count, small, large):
    return [report({SMALL: small + i / 10, LARGE: large + i / 10}) for i in range(count)]


def outcomes(run):
    return [case["outcome"] for case in run.report["comparison"]["cases"]]


def test_one_launch_a_side_is_a_plain_threshold(compare):
    run = compare(launches(1, 100, 100), launches(1, 109, 111)).expect(5)
    assert outcomes(run) == ["unchanged", "regressed"]
    assert "no significance" in run.out and "collbench gate" in run.out
    compare(launches(1, 100, 100), launches(1, 109, 111), "--tolerance 1M:1G=12%,9.5%").expect(0)


def test_many_launches_give_intervals(compare):
    run = compare(launches(8, 100, 100), launches(6, 50, 125)).expect(5)
    assert outcomes(run) == ["improved", "regressed"]
    case = run.report["comparison"]["cases"][1]
    assert 1.24 < case["low"] < case["ratio"] < case["high"] < 1.26


def test_too_few_launches_cannot_flag_and_say_so(compare):
    run = compare(launches(3, 100, 100), launches(3, 100, 900)).expect(6)
    assert "needs 4 a side" in run.report["summary"]


@pytest.mark.parametrize("large,code", [(2000, 5), (125, 5), (101, 0), (111, 6)])
@pytest.mark.parametrize("new", [1, 2])
def test_a_new_launch_is_judged_by_the_spread_of_many_old_ones(compare, new, large, code):
    run = compare(launches(17, 100, 100), launches(new, 100, large)).expect(code)
    assert outcomes(run)[0] == "unchanged"
    assert run.report["warnings"] == []
    method = run.report["comparison"]["method"]
    assert ("spread of 17 launches" in method and "1 in 18" in method) == (new == 1)


def test_a_second_slow_launch_does_not_undo_the_alarm(compare):
    def nights(count, time):
        names = [f"all_reduce/float32/sum/{8 << i}/out" for i in range(24)]
        return [report(dict.fromkeys(names, time + i / 10)) for i in range(count)]

    for new in (1, 2, 3):
        compare(nights(17, 100), nights(new, 2000)).expect(5)
    compare(nights(17, 100), nights(1, 2000) + nights(1, 100)).expect(6)


def test_a_new_launch_within_a_wide_spread_is_neither_flagged_nor_passed(compare):
    old = launches(14, 100, 100) + launches(3, 300, 300)
    compare(old, launches(1, 300, 300)).expect(6)
    compare(old, launches(1, 300, 6000)).expect(5)
    run = compare(launches(4, 100, 100), launches(1, 100, 2000)).expect(6)
    assert "or 5 of the baseline" in run.report["summary"]


def test_launches_are_compared_within_their_modes(compare):
    def side(slow, ratio):
        fast = launches(80 - slow, 100 * ratio, 100 * ratio)
        return fast + launches(slow, 200 * ratio, 200 * ratio)

    run = compare(side(40, 1), side(42, 1), "--tolerance 2%").expect(0)
    assert "40 of the baseline's were slow, and 42" in run.report["comparison"]["method"]
    compare(side(40, 1), side(38, 1.04), "--tolerance 2%").expect(5)
    compare(side(40, 1), side(40, 2)).expect(5)
    compare(side(20, 1), side(50, 1), "--tolerance 2%").expect(6)


def test_what_is_missing_or_wrong_is_no_pass(compare):
    base = launches(1, 100, 100)
    assert LARGE in compare(base, [report({SMALL: 100})]).expect(6).report["summary"]
    assert "in common" in compare([report({SMALL: 1})], [report({LARGE: 1})]).expect(6).out
    for verdict, code in {"wrong": 3, "timeout": 4, "error": 1, "incomplete": 6}.items():
        compare(base, [report({SMALL: 100, LARGE: 100}, verdict=verdict)]).expect(code)


def test_unlike_setups(compare):
    base, other = [report({SMALL: 1})], [report({SMALL: 1}, world_size=4)]
    assert "--allow ranks" in compare(base, other).expect(2).err
    assert "ranks: 2 against 4" in compare(base, other, "--allow ranks").expect(0).out
    assert "shared a GPU" in compare(base, [report({}, shared_gpu=True)], "--allow all").err
    assert "read and written" in compare(base, base, "--csv a/0.json").expect(2).err


@pytest.mark.parametrize(
    "option,usual", [({"combine": "mean"}, "slowest"), ({"clock": "host"}, "device")]
)
def test_times_taken_in_unlike_ways_are_refused(compare, option, usual):
    usual_way = report({SMALL: 2}, device="cuda")
    other_way = report({SMALL: 1}, device="cuda", options=option)
    assert "--allow timing" in compare([usual_way], [other_way]).expect(2).err
    compare([usual_way], [usual_way, other_way]).expect(2)
    assert f"{usual} against" in compare([usual_way], [other_way], "--allow timing").expect(0).out
    compare([other_way], [other_way]).expect(0)


def test_a_lesser_difference_in_any_launch_is_listed(compare):
    plain, tuned = report({SMALL: 1}), report({SMALL: 1}, options={"register": "local"})
    run = compare([plain] * 5, [plain] * 4 + [tuned]).expect(0)
    assert "--register: none against local or none" in run.out


def test_a_slow_minority_of_launches_is_a_warning(compare):
    base = launches(20, 100, 100)
    assert compare(base, base).expect(0).report["warnings"] == []
    (warning,) = compare(base, base[:17] + launches(3, 100, 900)).expect(0).report["warnings"]
    assert f"in 3 of the candidate's 20 launches {LARGE} took over 2 times" in warning


def test_a_refusal_leaves_no_earlier_pass(collbench, compare):
    base, summary = launches(1, 100, 100), collbench.folder / "out.md"
    for other in ([report({SMALL: 1}, world_size=4)], ["junk"], []):
        compare(base, base, "--markdown out.md").expect(0)
        assert "collbench: pass" in summary.read_text()
        compare(base, other, "--markdown out.md").expect(2)
        assert "collbench: incomplete" in summary.read_text()
    side = fake(collbench, "same", base[0])
    line = f"gate --baseline {side} --candidate {side} --out g --markdown g/out.md"
    collbench(line, None, None).expect(0)
    assert "not an empty folder" in collbench(line, None, None).expect(2).err
    assert "collbench: incomplete" in (collbench.folder / "g/out.md").read_text()


def fake(collbench, name, text, code=0):
    """A command that gives the same report at each launch, and logs that it ran."""
    (collbench.folder / name).write_text(text)
    script = f'echo {name} >>order; cp {name} "$2"; exit {code}'
    (collbench.folder / f"{name}.sh").write_text(script)
    return f"'sh {name}.sh'"


@pytest.mark.parametrize("large,code", [(100, 0), (125, 5)])
def test_a_gate_stops_at_its_first_verdict(collbench, large, code):
    old = fake(collbench, "old", report({SMALL: 100, LARGE: 100}))
    new = fake(collbench, "new", report({SMALL: 100, LARGE: large}))
    run = collbench(f"gate --baseline {old} --candidate {new} --out kept", None, None).expect(code)
    assert outcomes(run) == ["unchanged", "regressed" if code else "unchanged"]
    order = (collbench.folder / "order").read_text().split()
    assert [set(order[i : i + 2]) for i in range(0, len(order), 2)] == [{"old", "new"}] * 10
    collbench("compare kept/baseline kept/candidate", None, None).expect(code)


LINE = f"{PROGRAM} all_reduce --transport local --ranks 2 --sizes 8 -n 2"


@pytest.mark.parametrize(
    "candidate,code,words",
    [
        (f"{LINE} --inject stale", 3, "the candidate: rank 0"),
        (f"{LINE} --inject slow:delay=200ms", 5, "slower"),
        (f"{LINE} --sizez 8", 2, "did you mean"),
        (f"{LINE} --ranks 3", 2, "--allow ranks"),
        (f"{LINE} -d int32", 6, "in common"),
        ("true", 2, "wrote no report"),
        ("false", 1, "exited 1"),
        (f"{LINE} --json {{report}} && false", 1, "exited 1"),
    ],
)
def test_a_gate_on_real_launches(collbench, candidate, code, words):
    run = collbench(f"gate --baseline '{LINE}' --candidate '{candidate}'", None, None).expect(code)
    assert words in run.out + run.err
    assert run.report["verdict"] != "pass"


def test_a_launch_that_hangs_cannot_outlast_the_budget(collbench):
    sleeper = "'exec sleep 900 #'"
    collbench(f"gate --baseline {sleeper} --candidate {sleeper} --budget 1s", None, None).expect(6)


def test_an_interrupted_gate_is_incomplete(collbench):
    sleeper = "'touch began; exec sleep 900 #'"
    process = collbench.start(f"gate --baseline {sleeper} --candidate {sleeper}", None, None)
    while not (collbench.folder / "began").exists():
        time.sleep(0.05)
    process.send_signal(signal.SIGTERM)
    assert collbench.finish(process).expect(143).report["verdict"] == "incomplete"


def test_repeat_makes_a_baseline_and_never_mixes_runs(collbench):
    line = f"repeat 3 --out base -- NCCL_X=1 {LINE}"
    collbench(line, None, None, report=False).expect(0)
    assert len(list(collbench.folder.glob("base/*.json"))) == 3
    assert "not an empty folder" in collbench(line, None, None, report=False).expect(2).err
    collbench(f"repeat 3 --out bad -- {LINE} --inject stale", None, None, report=False).expect(3)
    rows = json.loads(collbench("report base --gbench -", None, None, report=False).out)
    assert [row["repetition_index"] for row in rows["benchmarks"]] == [0, 1, 2]


def test_a_version_1_report_opens_whole(collbench):
    def holds(new, old):
        if isinstance(old, dict):
            return all(holds(new[key], value) for key, value in old.items())
        if isinstance(old, list):
            return len(new) == len(old) and all(map(holds, new, old))
        return new == old

    run = collbench(f"report {FROZEN}", None, None).expect(0)
    assert holds(run.report, json.loads(FROZEN.read_text()))


def test_a_fault_in_one_launch_is_not_outvoted(compare):
    base = launches(8, 100, 100)
    compare(base, base[:1] + [report({SMALL: 100})] * 7).expect(6)
    wrong = report({SMALL: 1}, verdict="incomplete").replace('"pass"', '"wrong"')
    compare(base, [*base, wrong]).expect(3)
    crashed = report({SMALL: 100}, warnings=["left out a run with no rows, in which x"])
    compare(base, [*base, crashed]).expect(1)
    assert "matches no case" in compare(base, base, "--tolerance 1000=5%").expect(2).err


def test_a_gate_does_not_pass_a_candidate_that_then_hangs(collbench):
    (collbench.folder / "one").write_text(report({SMALL: 100}))
    copy = "cp one {report}"
    sides = f"--baseline '{copy}' --candidate '{copy}; [ ! -e g/candidate/0007.log ] || sleep 900'"
    gate = collbench(f"gate {sides} --out g --budget 8s", None, None).expect(6)
    # On a busy machine the budget may end before the launch looks overdue.
    later = collbench("compare g/baseline g/candidate", None, None)
    assert (later.code == 6 and "may have hung" in later.out) == ("may have hung" in gate.out)


@pytest.mark.parametrize(
    "line,rounded",
    [
        ("all_gather --transport local --ranks 3 --sizes 1K,2K -n 1", 1020),
        ("all_to_all_v --transport local --ranks 3 --sizes 1K,2K --skew 0 -n 1", 1020),
        ("nccl-tests all_gather -g 3 -b 1K -e 2K -f 2 -n 1", 1008),
    ],
)
def test_a_tolerance_holds_for_a_size_that_was_rounded_down(collbench, compare, line, rounded):
    stored = collbench(line, None, None, {"COLLBENCH_TRANSPORT": "local"}).expect(0).report
    base = [json.dumps(stored)]
    assert stored["results"][0]["bytes"] == rounded
    stored["results"][0]["time_us"]["median"] *= 1.15
    slower = [json.dumps(stored)]
    compare(base, slower, "--tolerance 20%,1K:1G=5%").expect(5)
    compare(base, slower, "--tolerance 1K=5%").expect(5)
    compare(base, slower, "--tolerance 1K=20%").expect(0)
    compare(base, slower, "--tolerance 20%,1056:1G=5%").expect(0)
