"""history, labels, the dates of logs, and scaling plots."""

import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import textwrap
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import pytest
from harness import PROGRAM, ROOT

SMALL, LARGE = "all_reduce/float32/sum/8/out", "all_reduce/float32/sum/1048576/out"
HOSTILE = '=1+1,"x" <script>alert(1)</script> | `a` [b](http://c) @d\nPASS: é'
OSU = "# OSU MPI Allreduce Latency Test v7.0\n# Size       Avg Latency(us)\n8    {:.2f}\n"


def moment(night):
    return datetime(2025, 1, 1, 2, tzinfo=UTC) + timedelta(days=night)


def date(night):
    return f"{moment(night):%FT%TZ}"


class Nights:
    def __init__(self, collbench):
        self.collbench = collbench
        self.folder = collbench.folder / "nights"
        self.folder.mkdir()
        self.count = 0

    def add(self, nights, times=None, **fields):
        """Later nights get earlier names."""
        for night in nights:
            own = {SMALL: 10, LARGE: 100} if times is None else times
            results = [
                {"id": name, "bytes": int(name.split("/")[3]), "status": "pass", "dtype": "float32"}
                | {"collective": name.split("/")[0], "op": name.split("/")[2]}
                | {"time_us": {"median": us * (1 + (round(night) * 7 % 5 - 2) / 400)}}
                for name, us in own.items()
            ]
            report = {"schema": "collbench.report/1", "verdict": "pass", "world_size": 2}
            report |= {"started": date(night), "labels": {"commit": f"c{night}"}}
            report |= {"transport": {"name": "mpi"}, "results": results} | fields
            self.count += 1
            path = self.folder / f"{999 - self.count}.json"
            path.write_text(json.dumps(report))
        return path

    def step(self, **fields):
        self.add(range(10))
        self.add(range(10, 20), {SMALL: 10, LARGE: 130}, **fields)

    def __call__(self, options="", command="history"):
        return self.collbench(f"{command} nights {options}", None, None)


@pytest.fixture
def nights(collbench):
    return Nights(collbench)


def changes(run):
    return run.report["history"]["changes"]


def runs(run):
    return [len(series["runs"]) for series in run.report["history"]["series"]]


def test_a_step_has_its_date_labels_and_causes(nights):
    nights.step(
        transport={"name": "mpi", "version": "5.0"},
        environment={"settings": {"OMPI_MCA_btl": "tcp"}, "ranks": [{"host": "n7"}]},
    )
    run = nights().expect(5)
    (change,) = changes(run)
    assert (change["id"], change["started"]) == (LARGE, date(10))
    assert (change["labels"], change["labels_before"]) == ({"commit": "c10"}, {"commit": "c9"})
    assert change["ratio"] == pytest.approx(1.3, abs=0.005)
    for cause in ("OMPI_MCA_btl: none, then tcp", "library: none, then 5.0", "n7 came"):
        assert cause in run.out
    assert "commit=c10" in run.report["summary"]
    nights("--tolerance 5%,1M:1G=35%").expect(0)
    assert "matches no case" in nights("--tolerance 2M:1G=35%").expect(2).err


def test_a_setting_that_changed_a_run_earlier_is_named_too(nights):
    tuned = {"environment": {"settings": {"NCCL_ALGO": "Tree"}}}
    nights.add(range(9))
    nights.add([9], **tuned)
    nights.add(range(10, 20), {SMALL: 10, LARGE: 130}, **tuned)
    assert changes(nights())[0]["differences"] == ["NCCL_ALGO: none, then Tree (within two runs)"]


def test_since_accepts_only_older_changes(nights):
    nights.step()
    assert changes(nights("--since '11 Jan 2025'").expect(0))[0]["accepted"]
    assert not changes(nights("--since 2025-01-10").expect(5))[0]["accepted"]
    assert "no run since" in nights("--since 2052-01-11").expect(6).out
    assert "ambiguous" in nights("--since 11/01/2025").expect(2).err


def test_a_slowdown_that_was_undone_passes(nights):
    nights.step()
    nights.add(range(20, 24))
    assert [change["started"] for change in changes(nights().expect(0))] == [date(20), date(10)]


@pytest.mark.parametrize(
    "verdict,code", [("wrong", 3), ("timeout", 4), ("error", 1), ("slow", 5), ("incomplete", 6)]
)
@pytest.mark.parametrize("early", [{}, {"results": [], "world_size": 0}])
def test_only_the_newest_failure_decides(nights, verdict, code, early):
    nights.add(range(8))
    nights.add([8], verdict=verdict, **early)
    nights("--junit j.xml").expect(code)
    assert "<error " in (nights.collbench.folder / "j.xml").read_text()
    nights.add([9])
    nights().expect(0)


def test_too_few_runs_and_a_missing_case(nights):
    nights.add(range(5))
    assert "a verdict needs 6" in nights().expect(6).out
    nights.add([5])
    nights().expect(0)
    nights.add(range(6, 10), {SMALL: 10})
    assert f"{LARGE} is missing" in nights().expect(6).out
    nights(f"--since {date(6)}").expect(0)


@pytest.mark.parametrize(
    "other",
    [
        {"world_size": 4},
        {"transport": {"name": "nccl"}},
        {"device": "cuda"},
        {"timing": "isolated"},
        {"options": {"combine": "mean"}},
    ],
)
def test_unlike_setups_are_separate_series(nights, other):
    nights.step(**other)
    run = nights().expect(0)
    assert (changes(run), runs(run)) == ([], [10, 10])


def test_each_of_a_nights_sweeps_is_judged(nights):
    gather = {"all_gather/float32/none/8/out": 5}
    nights.add(range(8), gather)
    nights.add([night + 0.1 for night in range(9)])
    assert runs(nights().expect(0)) == [9, 8]
    for times in (gather, {}):
        failed = nights.add([8], times, verdict="wrong")
        nights().expect(3)
        failed.unlink()


def test_a_sweep_that_stops_is_missed_until_that_is_accepted(nights):
    gather = {"all_gather/float32/none/8/out": 5}
    nights.add(range(8), gather)
    nights.add([night + 0.1 for night in range(14)])
    assert "has not run since" in nights().expect(6).report["summary"]
    nights.add([8], gather, verdict="wrong")
    nights().expect(3)
    nights(f"--since {date(9)}").expect(0)


@pytest.mark.parametrize("verdicts", [("wrong", "pass"), ("pass", "wrong")])
def test_all_runs_that_began_last_are_judged(nights, verdicts):
    nights.add(range(8))
    for verdict in verdicts:
        nights.add([8], verdict=verdict)
    nights().expect(3)


def test_a_run_from_the_future_hides_no_failure(nights):
    nights.add([*range(8), 50_000])
    nights().expect(0)
    nights.add([8], verdict="wrong")
    nights().expect(3)


def test_a_log_that_failed_before_its_first_row_is_a_failed_run(nights):
    nights.add(range(8))
    log = nights.folder / "crash.log"
    log.write_text(OSU.split("8 ")[0] + "[a:1] *** An error occurred in MPI_Allreduce\n")
    nights("--ranks 2").expect(1)
    os.utime(log, (0, 0))
    assert "older runs that failed" in nights("--ranks 2").expect(0).out


def test_short_logs_with_equal_times_are_runs_but_a_log_beside_its_report_is_not(nights):
    for night in range(7):
        log = nights.folder / f"{night}.log"
        log.write_text(OSU.format(5))
        os.utime(log, (moment(night).timestamp(),) * 2)
    assert runs(nights("--ranks 2")) == [7]
    nights.add([9]).rename(nights.folder / "6.json")
    assert sum(runs(nights("--ranks 2"))) == 7


def test_ranks_that_shared_a_gpu_give_no_times(nights):
    nights.add(range(8))
    nights.add([8], shared_gpu=True)
    assert runs(nights().expect(6)) == [8]


def test_a_report_counts_once(nights):
    nights.add(range(4))
    shutil.copytree(nights.folder, nights.collbench.folder / "copies")
    run = nights("copies nights/998.json").expect(6)
    assert runs(run) == [4] and "counted once" in run.out


def test_dates_in_other_zones_are_put_in_order(nights):
    nights.add(range(8))
    nights.add([0], verdict="wrong", started="2025-01-07T23:00:00-08:00")
    nights().expect(3)


def test_each_unreadable_file_is_named_and_no_pass_is_left(nights):
    nights.add(range(8))
    nights("--markdown h.md").expect(0)
    (nights.folder / "old").mkdir()
    (nights.folder / "old/cut.json").write_text('{"schema": "coll')
    (nights.folder / "notes.txt").write_text("hello")
    vague = nights.add([8], started="03/04/2025").name
    run = nights("--markdown h.md").expect(2)
    for cause in ("cut.json is cut short", "notes.txt is neither", f"{vague}: its start"):
        assert cause in run.err
    assert "collbench: error" in (nights.collbench.folder / "h.md").read_text()


def test_outputs_may_lie_among_the_reports_but_not_replace_one(nights):
    kept = nights.add(range(8))
    (nights.folder / "998.log").write_text("a console")
    formats = " ".join(f"--{name} nights/h.{name}" for name in "html markdown csv junit".split())
    for _ in range(2):
        assert "998.log" in nights(f"{formats} --json nights/h.json").expect(0).out
    text = kept.read_text()
    assert "both read and written" in nights(f"--html {kept}").expect(2).err
    assert kept.read_text() == text


def test_logs_with_no_date_take_their_files_time(nights):
    for night in range(12):
        log = nights.folder / f"{night * 5 % 12}.log"
        log.write_bytes(OSU.format((10 if night < 6 else 20) + night / 100).encode("utf-16"))
        os.utime(log, (0, moment(night).timestamp()))
    shutil.copy(nights.folder / "0.log", nights.folder / "copy.log")
    nights.collbench("import nights/5.log --ranks 2 --json nights/one.json", None, None).expect(0)
    run = nights("--ranks 2").expect(5)
    assert (runs(run), changes(run)[0]["started"]) == ([12], date(6))
    assert "file's time" in run.out
    assert "--date is for one file" in nights("--ranks 2 --date 2025-01-01").expect(2).err


def test_import_takes_a_date_and_a_refusal_leaves_no_pass(collbench):
    (collbench.folder / "log").write_text(OSU.format(10))
    os.utime(collbench.folder / "log", (0, moment(3).timestamp()))

    def imported(options):
        return collbench.finish(collbench.start(f"import log {options}", None, None))

    run = imported("--ranks 2").expect(0)
    assert run.report["started"] == date(3) and "file's time" in run.out
    for refused in ("--ranks 2 --date 01/02/2025", ""):
        run = imported("--ranks 2 --date '2025-01-02 03:00 CET'").expect(0)
        assert run.report["started"] == date(1) and "file's time" not in run.out
        assert imported(refused).expect(2).report is None


def test_every_format_of_a_history_keeps_labels_as_text(nights):
    nights.step(labels={"=<b>": HOSTILE})
    run = nights("--html h.html --markdown h.md --csv h.csv --junit h.xml").expect(5)
    folder = nights.collbench.folder
    assert changes(run)[0]["labels"] == {"=<b>": HOSTILE} and "\nPASS" not in run.out
    page = (folder / "h.html").read_text()
    assert "<script" not in page and page.index(f"<b>{LARGE}") < page.index(f"<b>{SMALL}")
    assert (page.count("<svg"), page.count('<g class="regressed">')) == (2, 1)
    assert not re.search("<|@d", re.sub("`.*?`", "", (folder / "h.md").read_text()))
    first, second = csv.DictReader((folder / "h.csv").open())
    assert (first["labels"], second["outcome"]) == (f"'=<b>={HOSTILE}", "unchanged")
    (failure,) = ElementTree.parse(folder / "h.xml").iter("failure")
    assert HOSTILE in failure.get("message")

    stored = nights.collbench.report.rename(folder / "stored.json")
    assert nights.collbench("report stored.json", None, None).report == run.report
    run.report["history"]["series"][0]["runs"] = []
    stored.write_text(json.dumps(run.report))
    assert "lacks runs" in nights.collbench("report stored.json", None, None).expect(2).err


def test_every_command_takes_labels(collbench):
    label = f"--label a=old --label {shlex.quote('a=' + HOSTILE)} --label b="
    sweep = "all_reduce --transport local --device cpu --ranks 2 --sizes 8 -n 1"
    labels = {"a": HOSTILE, "b": ""}
    collbench(f"repeat 1 --out one {label} -- {PROGRAM} {sweep}", None, None, None, False).expect(0)
    assert json.loads((collbench.folder / "one/0001.json").read_text())["labels"] == labels
    for line in (
        sweep,
        "nccl-tests all_reduce -b 8 -e 8 -n 1",
        f"import {ROOT}/tests/fixtures/osu.log --ranks 2",
        f"report {ROOT}/tests/fixtures/report-1.json",
        "compare one one",
        "history one",
        f"gate --baseline '{PROGRAM} {sweep}' --candidate '{PROGRAM} {sweep}' --budget 1s",
    ):
        run = collbench(f"{line} {label}", None, None, {"COLLBENCH_TRANSPORT": "local"})
        assert run.report["labels"] == labels, line
    formats = "--html h --markdown m --csv c --junit j --prometheus p --gbench g"
    collbench(f"report one {formats}", None, None).expect(0)
    texts = {name: (collbench.folder / name).read_text() for name in "hmcjpg"}
    assert all("alert(1)" in text for text in texts.values()) and "<script" not in texts["h"]
    assert ElementTree.fromstring(texts["j"]).find(".//property").get("value") == HOSTILE
    for bad in ("commit", "=x", "''"):
        assert "KEY=VALUE" in collbench(f"all_reduce --label {bad}").expect(2).err


def points(run):
    scaling = run.report["scaling"]
    return {
        (case["id"], case["setup"]): {
            scaling["values"][point["value"]]: point["time_us"] and round(point["time_us"])
            for point in case["points"]
        }
        for case in scaling["cases"]
    }


def test_scaling_by_ranks(nights):
    gather = "all_gather/float32/none/{}/out".format
    for ranks, size, us in ((16, 4096, 40), (2, 4096, 10), (3, 4092, 20), (3, 4092, 30)):
        nights.add([1], {gather(size): us}, world_size=ranks)
    nights.add([1], {gather(4096): 5}, transport={"name": "nccl"})
    run = nights("--by ranks --html s.html --csv s.csv", "report").expect(0)
    assert run.report["scaling"]["values"] == ["2", "3", "16"]
    assert points(run) == {
        (gather(4096), "mpi"): {"2": 10, "3": 25, "16": 40},
        (gather(4096), "nccl"): {"2": 5},
    }
    assert (nights.collbench.folder / "s.html").read_text().count("<svg") == 4
    rows = csv.DictReader((nights.collbench.folder / "s.csv").open())
    assert sorted(row["ranks"] for row in rows) == ["16", "2", "2", "3"]


def test_scaling_by_a_label(nights):
    nights.add([6], {SMALL: 20}, labels={"lib": HOSTILE}, world_size=4)
    nights.add([1], {SMALL: 10}, labels={"lib": "old"})
    wrong = {"id": SMALL, "bytes": 8, "status": "wrong", "time_us": {"median": 1}}
    nights.add([11], labels={"lib": "bad"}, results=[wrong], verdict="wrong")
    run = nights("--by lib --html s.html --markdown s.md", "report").expect(0)
    assert list(points(run)[SMALL, None].items()) == [("old", 10), (HOSTILE, 20), ("bad", None)]
    assert run.report["verdict"] == "wrong"
    assert "<script" not in (nights.collbench.folder / "s.html").read_text()
    assert "<" not in re.sub("`.*?`", "", (nights.collbench.folder / "s.md").read_text())
    assert "has no label 'commit'" in nights("--by commit", "report").expect(2).err


@pytest.mark.parametrize("launch,code", [("exit 2", 2), ('cp tonight "${@: -1}"', 0)])
def test_the_nightly_job_for_gitlab_fails_with_its_launch(nights, launch, code):
    folder = nights.collbench.folder
    nights.add(range(9)).rename(folder / "tonight")
    (folder / "mca.conf").touch()
    block = re.search(
        r"- \|\n(.*?)  artifacts", (ROOT / "examples/gitlab-gate.yml").read_text(), re.S
    )
    script = (
        f'mpirun() ( {launch} ); collbench() {{ {PROGRAM} "$@"; }}\n{textwrap.dedent(block[1])}'
    )
    env = os.environ | {"REPORTS": "nights", "ACCEPTED_UNTIL": "2000-01-01", "CI_JOB_ID": "1"}
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=env, capture_output=True)
    assert done.returncode == code and (folder / "history.html").exists()
