"""How gate and repeat start, record and end their launches."""

import json
import os
import shlex
import signal
import time
from pathlib import Path

import pytest
from harness import PROGRAM, ROOT, needs_mpi

FROZEN = ROOT / "tests/fixtures/report-1.json"
PASSES = "cp pass.json {report}"


@pytest.fixture
def run(collbench):
    stored = json.loads(FROZEN.read_text())
    stored["results"] = [each | {"status": "pass", "errors": []} for each in stored["results"]]
    for verdict in ("pass", "slow", "incomplete"):
        (collbench.folder / f"{verdict}.json").write_text(json.dumps(stored | {"verdict": verdict}))
    return lambda *words: collbench(shlex.join(words), None, None, report=False)


@pytest.mark.parametrize(
    "failure,code,later_code",
    [
        ("false {report}", 1, 1),
        (f"{PASSES}; exit 139", 1, 1),
        (f"{PASSES}; exit 4", 4, 4),
        ("cp slow.json {report}; exit 139", 1, 1),
        ("cp incomplete.json {report}; kill -KILL $$", 1, 1),
        ("exit 127", 2, 1),
        ("true", 2, 1),
    ],
)
def test_a_folder_records_the_launch_that_failed(run, failure, code, later_code):
    run("repeat", "6", "--out", "good", "--", PASSES).expect(0)
    line = f"if [ -e bad/0007.log ]; then {failure}; else {PASSES}; fi"
    run("repeat", "8", "--out", "bad", "--", line).expect(code)
    run("compare", "good", "good").expect(0)
    for sides in (["good", "bad"], ["bad", "good"]):
        assert "bad/0007.json says" in run("compare", *sides).expect(later_code).out


def test_a_folder_whose_only_launch_failed(run):
    run("repeat", "2", "--out", "bad", "--", "false").expect(1)
    for sides in (["pass.json", "bad"], ["bad", "pass.json"], ["bad", "bad"]):
        assert "exited 1" in run("compare", *sides, "--tolerance", "8=5%").expect(1).out


def test_the_folders_of_a_gate_that_failed_do_not_pass(run):
    sides = ["--baseline", PASSES, "--candidate", f"{PASSES}; [ ! -e g/candidate/0007.log ]"]
    run("gate", *sides, "--out", "g").expect(1)
    run("compare", "g/baseline", "g/candidate").expect(1)


@pytest.mark.parametrize(
    "folder", ["a b", "a$(touch marker)`touch marker`'\"\\*;\ntouch marker\n{report}"]
)
@pytest.mark.parametrize(
    "command",
    [
        ["sh write.sh"],
        [PASSES],
        ["cp pass.json '{report}'"],
        ['cp pass.json "{report}"'],
        ["""sh -c "cp pass.json '{report}'" """],
        ["sh -c 'cp pass.json {report}'"],
        ["cp", "pass.json", "{report}"],
        ["sh", "-c", 'cp pass.json "${1#*=}"', "sh", "--json={report}"],
    ],
)
def test_the_path_of_a_report_is_one_word_and_never_code(collbench, run, folder, command):
    (collbench.folder / "write.sh").write_text('[ $# = 2 ] && cp pass.json "$2"')
    before = set(collbench.folder.iterdir())
    run("repeat", "1", "--out", folder, "--", *command).expect(0)
    assert set(collbench.folder.iterdir()) - before == {collbench.folder / folder}
    assert (collbench.folder / folder / "0001.json").exists()


def test_a_real_launch_writes_through_the_link(collbench, run):
    line = f"{PROGRAM} barrier --transport local -n 1 --json='{{report}}'"
    run("repeat", "1", "--out", "it's (new)", "--", line).expect(0)
    assert json.loads((collbench.folder / "it's (new)/0001.json").read_text())["verdict"] == "pass"


def processes_in(folder):
    """Those of one test, as each has a working directory of its own."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if (entry / "cwd").readlink() == folder:
                found.append(int(entry.name))
        except OSError:
            pass
    return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def start(collbench):
    yield lambda *words: collbench.start(shlex.join(words), None, None, report=False)
    for process in processes_in(collbench.folder):
        os.kill(process, signal.SIGKILL)


SLEEPS = "sh -c 'touch began; sleep 900; :'"


@pytest.mark.parametrize(
    "number,line",
    [
        (signal.SIGHUP, f"{SLEEPS}; :"),
        (signal.SIGKILL, f"{SLEEPS}; :"),
        (signal.SIGKILL, f"trap '' TERM; {SLEEPS}; :"),
        (signal.SIGKILL, f"setsid {SLEEPS} & wait; :"),
        (signal.SIGTERM, f"timeout 900 {SLEEPS}; :"),
    ],
)
def test_a_launch_ends_with_its_gate(collbench, start, number, line):
    process = start("gate", "--baseline", line, "--candidate", line)
    wait_until((collbench.folder / "began").exists)
    os.killpg(process.pid, number)
    collbench.finish(process).expect(-9 if number == signal.SIGKILL else 128 + number)
    wait_until(lambda: not processes_in(collbench.folder))


@needs_mpi
def test_mpirun_and_its_ranks_end_with_repeat(collbench, start):
    line = f"{PROGRAM} verify --duration 15m --transport mpi --ranks 2"
    process = start("repeat", "2", "--out", "o", "--", f"LSAN_OPTIONS=detect_leaks=0 {line}")
    log = collbench.folder / "o/0001.log"
    wait_until(lambda: log.exists() and "# collbench" in log.read_text())
    process.kill()
    collbench.finish(process)
    wait_until(lambda: not processes_in(collbench.folder))


def test_what_a_launch_leaves_behind_ends_unless_it_is_a_daemon(collbench, run, start):
    daemon = "setsid sh -c 'echo $$ >daemon; exec sleep 900' &"
    line = f"sleep 900 & {daemon} until [ -s daemon ]; do sleep 0.01; done; {PASSES}"
    collbench.finish(start("repeat", "1", "--out", "o", "--", line)).expect(0)
    assert processes_in(collbench.folder) == [int((collbench.folder / "daemon").read_text())]


def test_under_nohup_a_launch_goes_on(collbench, run, start):
    line = f"touch began; until [ -e go ]; do sleep 0.01; done; {PASSES}"
    usual = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    process = start("repeat", "1", "--out", "o", "--", line)
    signal.signal(signal.SIGHUP, usual)
    wait_until((collbench.folder / "began").exists)
    process.send_signal(signal.SIGHUP)
    (collbench.folder / "go").touch()
    collbench.finish(process).expect(0)
