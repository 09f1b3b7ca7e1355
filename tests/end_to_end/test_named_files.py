"""Paths that are empty, and outputs that are also inputs."""

import re
import shutil
import subprocess

import pytest
from harness import PROGRAM, ROOT

FROZEN = ROOT / "tests/fixtures/report-1.json"
COMMANDS = {
    "all": "all_reduce",
    "compare": f"compare {FROZEN} {FROZEN}",
    "gate": "gate --baseline true --candidate true",
    "health": "health",
    "import": f"import {FROZEN}",
    "info": "info",
    "repeat": "repeat 1",
    "report": f"report {FROZEN}",
    "reshard": "reshard",
    "selftest": "selftest",
    "verify": "verify",
}


@pytest.fixture
def run(collbench):
    return lambda line, **env: collbench(line, None, None, env, report=False)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_empty_path_is_refused(collbench, run, name):
    options = re.findall(r"^  (--[a-z-]+) (?:FILE|PATH|DIR) ", run(f"{name} --help").out, re.M)
    assert options
    for option in options:
        for empty in (f"{option} ''", f"{option}="):
            error = run(f"{COMMANDS[name]} {empty}").expect(2).err
            assert f"the path for {option} is empty" in error
    assert list(collbench.folder.iterdir()) == []


@pytest.mark.parametrize("key", ["baseline", "nccl-lib", "profile", "json", "good-hosts"])
def test_an_empty_path_in_a_config_is_refused_with_its_line(collbench, run, key):
    (collbench.folder / "c.toml").write_text(f"ranks = 2\n{key} = ''\n")
    assert f"c.toml:2: the path for --{key} is empty" in run("health --config c.toml").expect(2).err


@pytest.mark.parametrize(
    "line,code",
    [
        (f"compare {FROZEN} ''", 2),
        (f"report --json= out.json {FROZEN}", 2),
        ("kernels --benchmark_out=", 2),
        ("nccl-tests all_reduce --nccl-lib ''", 6),
        ("nccl-tests all_reduce --json=", 6),
        ("nccl-tests all_reduce -J ''", 6),
    ],
)
def test_other_empty_paths(run, line, code):
    assert re.search("is empty|ends in .json", run(line).expect(code).err)


@pytest.mark.parametrize(
    "line",
    [
        "all_reduce --config in --json in",
        "all_reduce --config in --csv symbolic",
        "all_reduce --config symbolic --html hard",
        "all_reduce --config in --json missing/../in",
        "all_reduce --config writes.toml --profile in",
        "all_reduce --config reads.toml --junit in",
        "verify --profile /dev/null --profile in --dump in",
        "selftest --nccl-lib in --json in",
        "health --baseline in --good-hosts in",
        f"compare {FROZEN} {FROZEN} --config in --markdown in",
        "gate --baseline true --candidate true --config in --json in",
        "gate --baseline true --candidate 'collbench all --config=in' --json in",
        "report symbolic --csv in",
    ],
)
def test_an_output_that_is_an_input_is_refused(collbench, run, line):
    files = {"in": "# kept\n", "writes.toml": "csv = 'in'\n", "reads.toml": "profile = 'in'\n"}
    for name, text in files.items():
        (collbench.folder / name).write_text(text)
    (collbench.folder / "symbolic").symlink_to("in")
    (collbench.folder / "hard").hardlink_to(collbench.folder / "in")
    assert "both read and written" in run(line).expect(2).err
    assert {name: (collbench.folder / name).read_text() for name in files} == files


def test_the_configuration_of_nccl_is_an_input(collbench, run):
    (collbench.folder / "n.conf").write_text("NCCL_DEBUG=WARN\n")
    run("all_reduce --json n.conf", NCCL_CONF_FILE="n.conf").expect(2)
    assert (collbench.folder / "n.conf").read_text() == "NCCL_DEBUG=WARN\n"


@pytest.mark.parametrize("line,code", [("all_reduce", 2), ("nccl-tests all_reduce", 6)])
def test_a_library_inside_a_folder_is_not_replaced(collbench, run, line, code):
    library = collbench.folder / "libnccl.so.2"
    library.write_bytes(b"\x7fELF")
    assert "is a library" in run(f"{line} --nccl-lib . --json {library}").expect(code).err
    assert library.read_bytes() == b"\x7fELF"


@pytest.mark.parametrize(
    "line", ["import - --json a.json <a.json", "report a.json --csv - >>a.json"]
)
def test_a_redirection_names_a_file_too(collbench, line):
    shutil.copy(FROZEN, collbench.folder / "a.json")
    assert subprocess.run(f"{PROGRAM} {line}", shell=True, cwd=collbench.folder).returncode == 2
    assert (collbench.folder / "a.json").read_text() == FROZEN.read_text()


def test_a_numbered_output_is_refused_before_any_is_written(collbench, run):
    log = 2 * (ROOT / "tests/fixtures/nccl-tests.log").read_text()
    (collbench.folder / "a-2.txt").write_text(log)
    assert "both read and written" in run("import a-2.txt --json a.txt").expect(2).err
    assert [file.read_text() for file in collbench.folder.iterdir()] == [log]


def test_a_device_may_be_both(collbench):
    collbench("barrier -n 1 --profile /dev/null --csv /dev/null").expect(0)
