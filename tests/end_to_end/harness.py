"""Runs the built programs as a user would."""

import json
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("COLLBENCH_BUILD", ROOT / "build/dev")).resolve()
PROGRAM = BUILD / "collbench"
STANDIN = BUILD / "tests/collbench-standin"
EXTENDED = BUILD / "tests/collbench-extended"
CORRUPTOR = BUILD / "tests/libcorrupt-mpi.so"
AWKWARD = BUILD / "tests/libawkward-mpi.so"
# scripts/test installs it. The sanitizers' builds go without.
XLA_WHEEL = BUILD / "pjrt"
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(XLA_WHEEL), os.getenv("PYTHONPATH")]))
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/report.schema.json").read_text()))

# Keeps MPI on this machine, and usable as root and on few cores.
MPI_SETTINGS = {
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}
MPIRUN_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}
# mpirun must leave rank 0 time to write.
GRACE = {"OMPI_MCA_odls_base_sigkill_timeout": "1"}


def job_code(code, err):
    """Open MPI 4.1's mpirun may crash in its own clean-up, after it has said the code."""
    said = re.search(r"Exit code: +(\d+)\n.*PMIx_server_finalize", err, re.S)
    return int(said[1]) if code in (139, -11) and said else code


SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")


def awkward(action, at="", **details):
    """The environment for tests/faults/awkward_mpi.cpp. Its WITH is given as `number`."""
    names = {"call": "AWKWARD_CALL", "rank": "AWKWARD_RANK", "number": "AWKWARD_WITH"}
    env = {names[name]: value for name, value in details.items()}
    return {"LD_PRELOAD": AWKWARD, "AWKWARD": action, "AWKWARD_AT": at, **env}


def on_one_cpu():
    """Gloo's I/O thread spins whenever it preempts its rank, which would slow tests severalfold."""
    cpus = sorted(os.sched_getaffinity(0))
    return ["taskset", "-c", str(cpus[os.getpid() % len(cpus)]), "chrt", "--batch", "0"]


def nccl(age):
    return BUILD / f"tests/nccl-{age}"


needs_mpi = pytest.mark.skipif(not CORRUPTOR.exists(), reason="built without MPI")
needs_nccl = pytest.mark.skipif(not nccl("new").exists(), reason="built without CUDA or nccl.h")
needs_xla = pytest.mark.skipif(
    not XLA_WHEEL.exists(), reason="scripts/test has not installed XLA's CPU plugin for this build"
)


@dataclass
class Run:
    code: int
    out: str
    err: str
    report: dict | None

    @property
    def results(self):
        return self.report["results"]

    @property
    def errors(self):
        return [error for result in self.results for error in result["errors"]]

    @property
    def suspects(self):
        return [(suspect["kind"], suspect["ranks"]) for suspect in self.report["suspects"]]

    def expect(self, code):
        assert self.code == code, self.out[-3000:] + self.err[-3000:]
        return self


class Collbench:
    """`via` chooses the transport, and how its ranks come to be."""

    def __init__(self, folder):
        self.folder = folder
        self.report = folder / "report.json"

    def command(self, line, via, ranks):
        words = shlex.split(line)
        count = ["--ranks", str(ranks)] if ranks else []
        mpirun = ["mpirun", "-n", str(ranks)]
        library = ["--nccl-lib", nccl("old" if via == "old-nccl" else "new")]
        program = PROGRAM if via in BUILT_IN else EXTENDED
        return {
            None: [PROGRAM, *words, *count],
            "mpirun": [*mpirun, PROGRAM, *words, "--device", "cpu"],
            "nccl": [STANDIN, *words, *library, "-g", str(ranks)],
            "old-nccl": [STANDIN, *words, *library, "-g", str(ranks)],
            "shared-gpu": [STANDIN, *words, *library, *count, "--share-gpu"],
            "mpirun-nccl": [*mpirun, STANDIN, *words, *library],
            "gloo": [*on_one_cpu(), PROGRAM, *words, "--transport=gloo", "--device=cpu", *count],
            "standin": [STANDIN, *words, *count],
            "plain-perf": [STANDIN, *words, *library],
            "plain": [STANDIN, *words[:1], *library, *words[1:]],
        }.get(via) or [program, *words, "--transport", via, "--device", "cpu", *count]

    def start(self, line, via="local", ranks=2, env=None, report=True):
        settings = {**os.environ, **MPI_SETTINGS, "TMPDIR": str(self.folder)}
        if via in ("mpi", "mpirun"):
            # MPI leaks, from plug-ins that it has unloaded by the time they could be named.
            settings["LSAN_OPTIONS"] = "detect_leaks=0"
        if via in ("mpirun", "mpirun-nccl"):
            settings |= MPIRUN_SETTINGS
        command = self.command(f"{line} --json {self.report}" if report else line, via, ranks)
        return self.spawn(command, settings | (env or {}))

    def spawn(self, command, env):
        return subprocess.Popen(
            command,
            env={name: str(value) for name, value in env.items()},
            cwd=self.folder,
            text=True,
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def finish(self, process):
        try:
            out, err = process.communicate(timeout=600)
        finally:
            process.kill()
        assert not SANITIZER_REPORT.search(err), err[-6000:]
        report = json.loads(self.report.read_text()) if self.report.exists() else None
        if report:
            # Long reports repeat themselves, and validating is slow.
            SCHEMA.validate({**report, "results": report["results"][:40]})
        return Run(job_code(process.returncode, err), out, err, report)

    def __call__(self, *args, **kwargs):
        self.report.unlink(missing_ok=True)
        return self.finish(self.start(*args, **kwargs))

    def each(self, *commands, env=None):
        """Runs each command as one rank of an mpirun, which leaves rank 0 time to write."""
        settings = {**os.environ, **MPI_SETTINGS, **MPIRUN_SETTINGS, **GRACE, **(env or {})}
        settings |= {"TMPDIR": self.folder, "LSAN_OPTIONS": "detect_leaks=0"}
        words = shlex.split(" : ".join(f"-n 1 {command}" for command in commands))
        return self.finish(self.spawn(["mpirun", *words], settings))

    def corrupted(self, line, fault, ranks=2, **details):
        env = {f"FAULT_{name.upper()}": value for name, value in details.items()}
        return self(line, "mpi", ranks, {"LD_PRELOAD": CORRUPTOR, "FAULT": fault, **env})

    def dump(self, line, via="local", ranks=2):
        """The only case's (input, output) for each rank."""
        self(f"{line} --dump dump.json -n 2 -w 1", via, ranks).expect(0)
        (case,) = json.loads((self.folder / "dump.json").read_text())["cases"]
        return [(rank["input"], rank["output"]) for rank in case["ranks"]]


def transport_table(program):
    """What `info` says of each transport, by name."""
    text = subprocess.run([program, "info"], capture_output=True, text=True, check=True).stdout
    return dict(re.findall(r"^  (\w+) +(.*)", text.split("\n  auto ")[0], re.M))


def transport_parameters(table):
    """NCCL runs over its stand-in. Any other is skipped where `info` says that it cannot run."""
    return [
        pytest.param(
            name,
            marks=needs_nccl
            if name == "nccl"
            else pytest.mark.skipif(state.startswith("unavailable"), reason=state),
        )
        for name, state in table.items()
    ]


def without_xla(parameters):
    """For tests of hundreds of cases, as XLA compiles each. test_xla.py has a sample of them."""
    return [each for each in parameters if each.values != ("xla",)]


BUILT_IN = transport_table(PROGRAM)
TRANSPORTS = transport_parameters(BUILT_IN)
