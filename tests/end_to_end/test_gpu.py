"""Finding NCCL and GPUs, and what happens when they fail."""

import re
import subprocess

import pytest
from harness import PROGRAM, ROOT, STANDIN, nccl, needs_nccl

pytestmark = needs_nccl


def test_the_real_nccl_loads_and_a_missing_gpu_is_an_error(collbench):
    info = collbench("info", None, None, report=False).out
    if "cannot load NCCL" in info or "no usable GPU" not in info:
        pytest.skip("needs the real NCCL and no GPU")
    assert re.search(r"found NCCL 2\.\d+\.\d+ at /", info)
    for options in ("--transport nccl", "--share-gpu"):
        run = collbench(f"all_reduce {options}", None).expect(1)
        assert run.err.count("no usable GPU") == 1
        assert run.report["verdict"] == "error"


def test_auto_takes_every_gpu_and_finds_a_wheel(collbench):
    wheel = collbench.folder / "env/lib/python3.12/site-packages/nvidia/nccl/lib"
    wheel.mkdir(parents=True)
    (wheel / "libnccl.so.2").symlink_to(nccl("new") / "libnccl.so.2")
    run = collbench("barrier -n 1 --nccl-lib env", "standin", None, {"STANDIN_GPUS": 3}).expect(0)
    assert run.report["world_size"] == 3
    assert run.report["transport"]["version"] == "NCCL 2.28.9"


def test_a_named_library_that_is_missing_or_foreign(collbench):
    assert "cannot load NCCL" in collbench("barrier --nccl-lib none.so", "standin").expect(1).err
    assert "is not NCCL" in collbench("barrier --nccl-lib libm.so.6", "standin").expect(1).err


def test_too_few_gpus(collbench):
    assert "--share-gpu" in collbench("barrier", "nccl", 3, {"STANDIN_GPUS": 2}).expect(1).err


def test_too_little_gpu_memory(collbench):
    run = collbench("all_reduce --sizes 1G", "nccl", env={"STANDIN_GPU_MIB": 1024}).expect(2)
    assert "of memory on GPU-" in run.err


def test_old_gpus_skip_fp8_reductions(collbench):
    run = collbench("all_reduce,broadcast -d e4m3 --sizes 8 -n 1", "nccl", env={"STANDIN_SM": 80})
    assert [result["status"] for result in run.expect(0).results] == ["skipped", "pass"]


def test_a_network_failure_is_an_error(collbench):
    run = collbench("all_reduce --sizes 8 -n 200", "nccl", env={"STANDIN_NCCL_FAILS_AFTER": 30})
    assert "socket closed" in run.expect(1).report["summary"]


def test_gpu_check_runs_to_its_end(collbench):
    command = [ROOT / "scripts/gpu-check", "--rehearse", STANDIN, "--nccl-lib", nccl("new")]
    env = {"TMPDIR": collbench.folder, "PATH": "/usr/bin:/bin", "OUT": collbench.folder}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_gpu_check_fails_with_no_gpu(collbench):
    env = {"PATH": "/usr/bin:/bin", "OUT": collbench.folder, "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([ROOT / "scripts/gpu-check", PROGRAM], env=env, capture_output=True)
    assert done.returncode == 1
