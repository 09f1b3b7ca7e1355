"""The examples for Slurm, NHC and Kubernetes, with mocks of the programs that they call."""

import re
import subprocess

import pytest
from harness import ROOT, STANDIN, nccl, needs_nccl

# The stand-ins' times mean nothing, and they are slow at a GPU's sizes.
CALM = f"--tolerance 1000000% --budget 10m --sizes 4K -n 1 -w 0 --nccl-lib {nccl('new')}"
# As NHC does, die() has a shell evaluate the reason.
NHC = """ONLINE_NODE=resume
log() { echo "$*"; }
die() { shift; eval echo DRAIN "'$*'"; }
source %s/examples/collbench.nhc
check_collbench --expect-gpus 8 && $ONLINE_NODE"""


def standin(settings="", options=""):
    return f'{settings} exec {STANDIN} "$@" {CALM} {options}'


@pytest.fixture
def shell(collbench):
    def run(script, env, **programs):
        mocks = {"nvidia-smi": ":", "scontrol": 'echo "$@"', "logger": 'echo "$@"'}
        for name, body in (mocks | {"resume": "echo resumed"} | programs).items():
            (collbench.folder / name).write_text(f"#!/bin/bash\n{body}\n")
            (collbench.folder / name).chmod(0o755)
        command = ["/bin/bash", "-c", script]
        options = {"capture_output": True, "text": True, "timeout": 600}
        return subprocess.run(command, env=env, cwd=collbench.folder, **options)

    return run


@pytest.fixture
def path(collbench):
    return f"{collbench.folder}:/usr/bin:/bin"


@pytest.fixture
def prolog(collbench, shell):
    script = (ROOT / "examples/slurm-prolog.sh").read_text()
    script = re.sub("/usr/local/bin|/var/log", str(collbench.folder), script)
    env = {"SLURMD_NODENAME": "n1", "SLURM_JOB_NUM_NODES": "4", "CUDA_VISIBLE_DEVICES": "0"}
    return lambda **programs: shell(script, env, **programs)


@pytest.fixture
def nhc(shell, path):
    return lambda timeout=0, **programs: shell(
        NHC % ROOT, {"PATH": path, "TIMEOUT": str(timeout)}, **programs
    )


@pytest.fixture(params=["prolog", "nhc"])
def check_node(request):
    return request.getfixturevalue(request.param)


@needs_nccl
def test_a_healthy_node_passes(check_node):
    done = check_node(collbench=standin())
    assert (done.returncode, done.stdout.replace("resumed\n", "")) == (0, ""), done.stderr


@needs_nccl
@pytest.mark.parametrize(
    "program,reason",
    [(standin("STANDIN_GPUS=7"), "has 7 GPUs"), ("""echo "rank 1's data"; exit 3""", "s data")],
    ids=["lost a GPU", "wrong"],
)
def test_evidence_drains_a_node(check_node, program, reason):
    done = check_node(collbench=program)
    assert done.returncode == 1 and "DRAIN" in done.stdout and reason in done.stdout


@pytest.mark.parametrize(
    "programs",
    [
        pytest.param({"collbench": standin(options="--nccl-lib ./none")}, marks=needs_nccl),
        {"collbench": "exit 1"},
        {"collbench": "exit 6"},
        {"collbench": "exit 5", "nvidia-smi": "echo 4100"},
    ],
)
def test_no_verdict_neither_drains_nor_resumes(check_node, programs):
    done = check_node(**programs)
    assert done.returncode == 0 and "no verdict" in done.stdout
    assert not re.search("DRAIN|resumed", done.stdout)


def test_nhc_resumes_only_after_a_pass(nhc):
    assert nhc(collbench=":").stdout == "resumed\n"


def test_a_job_that_starts_meanwhile_is_no_slow_node(nhc):
    done = nhc(**{"collbench": "touch job; exit 5", "nvidia-smi": "[ ! -e job ] || echo 4100"})
    assert done.returncode == 0 and "a job started" in done.stdout


def test_a_slow_start_ends_ahead_of_the_watchdog_of_nhc(nhc):
    done = nhc(timeout=10, collbench="exec sleep 900")
    assert done.returncode == 0 and "no verdict" in done.stdout


@needs_nccl
def test_the_batch_script_lists_only_its_own_bad_hosts(shell, path):
    script = f"exec bash {ROOT}/examples/slurm-health.sbatch"
    srun = 'while [[ $1 != collbench ]]; do shift; done\nexec "$@"'

    def job(number, **programs):
        env = {"PATH": path, "SLURM_JOB_ID": str(number), "SLURM_JOB_NUM_NODES": "1"}
        done = shell(script, env, **{"srun": srun} | programs)
        return done.returncode, "To drain them" in done.stdout

    # The stand-ins are far under the script's limits.
    assert job(1, collbench=standin()) == (5, False)
    assert job(1, collbench='set -- "${@/host=*/host=0.001KB/s}"; ' + standin()) == (0, False)
    assert job(2, collbench=standin("STANDIN_GPUS=7")) == (1, True)
    assert job(3, srun="exit 1") == (1, False)


@needs_nccl
def test_the_command_of_the_kubernetes_job_is_one_that_collbench_takes(shell, path):
    manifest = (ROOT / "examples/kubernetes-job.yaml").read_text()
    words = re.split(r",\s+", re.search(r"command: \[(.*?)\]", manifest, re.S)[1])
    done = shell(" ".join(words), {"PATH": path}, collbench=standin())
    assert done.returncode == 1 and "--expect-hosts is 4, but the ranks are on 1" in done.stderr
