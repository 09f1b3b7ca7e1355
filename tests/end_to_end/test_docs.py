"""Runs the commands that the manual and --help show."""

import os
import re
import shlex
import subprocess

import cluster
import pytest
from harness import (
    BUILT_IN,
    MPI_SETTINGS,
    MPIRUN_SETTINGS,
    PROGRAM,
    ROOT,
    XLA_WHEEL,
    needs_mpi,
)

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
# These build or install, which is how this test came to be running.
BUILDS = ("scripts/test", "scripts/package", "cmake ", "cpack ", "sudo ", "tar ", "pip ", "docker ")
COMMANDS = """compare gate health history import kernels repeat replay report reshard selftest
    tune verify""".split()


def blocks():
    for page in PAGES:
        for number, block in enumerate(re.findall(r"```sh\n(.*?)```", page.read_text(), re.S), 1):
            lines = [line for line in block.splitlines() if not line.startswith(BUILDS)]
            if lines:
                yield pytest.param("\n".join(lines), id=f"{page.stem}-{number}")


def shell(folder, script, programs):
    (folder / "bin").mkdir(exist_ok=True)
    for name, body in programs.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"#!/bin/bash\n{body}\n")
        (folder / name).chmod(0o755)
    env = {**os.environ, **MPI_SETTINGS, **MPIRUN_SETTINGS, "TMPDIR": str(folder)}
    env["PATH"] = f"{folder}/bin:{env['PATH']}"
    command = ["bash", "-euo", "pipefail", "-c", script]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=900)


@needs_mpi
@pytest.mark.parametrize("block", list(blocks()))
def test_a_block_of_commands(collbench, block):
    if "scripts/cluster" in block and not cluster.is_possible():
        pytest.skip("network namespaces need root")
    if "--transport xla" in block and not XLA_WHEEL.exists():
        pytest.skip("XLA's CPU plugin is not installed for this build")
    if re.search("gloo|WORLD_SIZE", block) and BUILT_IN["gloo"].startswith("unavailable"):
        pytest.skip("built without Gloo")
    # Verdicts on speed depend on the machine, so they are cut short, and any will do.
    judges = re.search(r"collbench (gate|health|compare|history|tune) ", block)
    program = f'[[ $1 =~ ^(gate|health|tune)$ ]] && set -- "$@" --budget 8s\nexec {PROGRAM} "$@"'
    names = ("bin/collbench", "scripts/run", "build/release/collbench")
    programs = dict.fromkeys(names, program) | {
        "bin/srun": 'while [[ $1 != collbench ]]; do shift; done\nexec mpirun -n 3 "$@"',
        "scripts/cluster": f'exec {ROOT}/scripts/cluster "$@"',
    }
    (collbench.folder / "examples").symlink_to(ROOT / "examples")
    done = shell(collbench.folder, block, programs)
    assert done.returncode in ((0, 5, 6) if judges else (0,)), done.stdout + done.stderr
    assert re.search(
        r"^(PASS|SLOW|INCONCLUSIVE): |Out of bounds values : 0", done.stdout + done.stderr, re.M
    )


def help_of(command):
    return subprocess.run([PROGRAM, command, "--help"], capture_output=True, text=True).stdout


def test_every_option_in_a_command_of_the_manual_exists():
    helps = {command: help_of(command) for command in [*COMMANDS, "info", "nccl-tests", "all"]}
    texts = [page.read_text() for page in PAGES] + list(helps.values())
    texts += [path.read_text() for path in (ROOT / "examples").rglob("*.*")]
    found = [
        m
        for text in texts
        for m in re.findall(r"collbench ([a-z][\w,-]*)((?: (?!collbench|-- )[^\s`'\"|]+)*)", text)
    ]
    options = {
        (name, option)
        for name, rest in found
        for option in re.findall(r" (--[a-z][a-z-]*)(?![\w*])", rest)
    }
    assert len(options) > 40
    helps["help"] = helps["all"].replace(",", " ")
    known = {name: helps.get(name, helps["all"]) + " --help " for name, _ in options}
    assert [pair for pair in options if not re.search(rf"{pair[1]}\s", known[pair[0]])] == []


@pytest.mark.parametrize("command", ["all", "reshard", "verify"])
def test_the_examples_of_the_help_plan_cases(collbench, command):
    (collbench.folder / "platform.toml").touch()
    program = f'exec {PROGRAM} "$@" --device cpu --list'
    examples = [
        line
        for line in help_of(command).split("Examples:\n")[1].split("\n\n")[0].splitlines()
        if "--duration" not in line
    ]
    for line in examples:
        done = shell(
            collbench.folder, re.sub(r"mpirun -np \d+", "", line), {"bin/collbench": program}
        )
        assert (done.returncode, done.stdout.count("/") > 3) == (0, True), line + done.stderr


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], (
                    f"{page.name}: {anchor}"
                )


@pytest.mark.parametrize(
    "option,file", [("--man", "collbench.1"), ("--completion", "completion.bash")]
)
def test_the_man_page_and_the_completion_are_those_that_the_help_makes(option, file):
    made = subprocess.check_output([PROGRAM, "help", option], text=True)
    assert (ROOT / "packaging" / file).read_text() == made, f"collbench help {option} rewrites it"


@pytest.mark.parametrize("command", [*COMMANDS, "info", "nccl-tests", "all"])
def test_a_help_has_its_examples_before_any_option(command):
    start = re.split(r"^  -", help_of(command), flags=re.M)[0]
    assert re.search(r"^Examples:\n  .*collbench ", start, re.M)
    assert len(start.splitlines()) < 18


def test_the_man_page_and_completion_know_every_command():
    listing = help_of("all").split("Commands, ")[1].split("Collectives")[0]
    commands = set(re.findall(r"^ +collbench ([a-z][a-z-]+)", listing, re.M)) - {"help"}
    assert commands == {*COMMANDS, "info", "nccl-tests"}
    page = (ROOT / "packaging/collbench.1").read_text().replace("\\-", "-")
    assert all(f"COLLBENCH {command.upper()}\n" in page for command in commands)

    def completions(*words):
        typed = f"COMP_WORDS=({shlex.join([str(PROGRAM), *words])}); COMP_CWORD={len(words)}"
        script = f"source {ROOT}/packaging/completion.bash; {typed}; _collbench {PROGRAM}"
        found = subprocess.check_output(["bash", "-c", script + '; echo "${COMPREPLY[@]}"'])
        return set(found.decode().split())

    collectives = set(re.findall(r"\w+", help_of("all").split("Collectives:")[1].split("Exit")[0]))
    assert completions("") == commands | collectives | {"all", "help"}
    assert collectives <= set(re.findall(r"\w+", page))
    assert not completions("gate", "--siz") and not completions("health", "--fil")
    assert completions("verify", "") == {"quick", "full"}
    assert completions("all", "-d", "b") == {"bfloat16"}
    assert completions("all", "--dt") == {"--dtypes"}
    assert completions("nccl-tests", "--minb") == {"--minbytes"}
    assert completions("gate", "--ba") == {"--baseline", "--bad-hosts"}


def test_help_takes_a_command():
    assert subprocess.check_output([PROGRAM, "help", "gate"], text=True) == help_of("gate")
