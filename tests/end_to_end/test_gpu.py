"""Finding NCCL and GPUs, and what happens when they fail."""

import re
import subprocess

import pytest
from harness import PROGRAM, ROOT, STANDIN, nccl, needs_mpi, needs_nccl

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


def gpu_check(folder, *options, **settings):
    command = [ROOT / "scripts/gpu-check", "--rehearse", STANDIN, "--nccl-lib", nccl("new")]
    env = {"TMPDIR": folder, "PATH": "/usr/bin:/bin", "OUT": folder, **settings}
    return subprocess.run([*command, *options], env=env, capture_output=True, text=True)


def test_gpu_check_runs_to_its_end(collbench):
    # The drop-in plays nccl-tests.
    (collbench.folder / "theirs/build").mkdir(parents=True)
    (collbench.folder / "theirs/build/all_reduce_perf").symlink_to(STANDIN)
    done = gpu_check(collbench.folder, "--nccl-tests", collbench.folder / "theirs")
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.findall(r"^ +(\d+) +[\d.]+ +[\d.]+ +[\d.]+x$", done.stdout, re.M) == [
        "8",
        "256",
        "8192",
    ]


@pytest.mark.parametrize("version,has_fault,code", [(22907, 1, 0), (22903, 1, 0), (22903, 0, 1)])
def test_gpu_check_expects_wrong_averages_of_some_releases(collbench, version, has_fault, code):
    settings = {"STANDIN_NCCL_VERSION": str(version), "STANDIN_NCCL_KNOWN_FAULTS": str(has_fault)}
    done = gpu_check(collbench.folder, "--only", "^avg", **settings)
    assert done.returncode == code, done.stdout + done.stderr
    assert ("must be wrong" in done.stdout) == (version < 22907)


def test_gpu_check_fails_with_no_gpu(collbench):
    env = {"PATH": "/usr/bin:/bin", "OUT": collbench.folder, "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([ROOT / "scripts/gpu-check", PROGRAM], env=env, capture_output=True)
    assert done.returncode == 1


TUNINGS = [
    "--graph yes",
    "--aggregate 3 --graph yes",
    "--register local",
    "--register symmetric",
    "--init non-blocking --graph no,yes --register symmetric --cta-policy zero",
]


@pytest.mark.parametrize("options", TUNINGS)
def test_what_nccl_users_tune(collbench, options):
    line = f"all --sizes 96 -o sum,premulsum --placement both --groups '3,1;0,2' -n 30 {options}"
    run = collbench(line, "nccl", 4).expect(0)
    assert sum(result["status"] == "pass" for result in run.results) >= 20
    recorded = run.report["options"] | run.results[0]["qualifiers"]
    assert {word[2:] for word in options.split()[::2]} - {"graph"} <= set(recorded)


def test_a_later_replay_of_a_graph_is_checked_on_fresh_values(collbench):
    env = {"STANDIN_NCCL_CORRUPTS": 57}
    run = collbench("all_reduce --sizes 64 -n 60 -w 0 --graph yes", "nccl", env=env).expect(3)
    assert [error["call"] for error in run.errors] == [56]


@pytest.mark.parametrize("dtype", ["int8", "uint64", "bfloat16", "float64"])
def test_premulsum_scales_each_rank(collbench, dtype):
    (a, out), (b, _), (c, _) = collbench.dump(
        f"all_reduce -o premulsum -d {dtype} --counts 9", "nccl", 3
    )
    modulus = {"int8": 2**8, "uint64": 2**64}.get(dtype)
    for x, y, z, total in zip(a, b, c, out, strict=True):
        if modulus:
            assert (y - x - z - total) % modulus == 0
        else:
            assert y - x - z == pytest.approx(total, rel=0.02)


def test_what_a_library_lacks_is_skipped_with_the_reason(collbench):
    run = collbench("all_reduce --sizes 8 --register symmetric", "old-nccl").expect(6)
    assert "needs NCCL 2.27" in run.out
    assert "cannot be captured" in collbench("all_reduce --sizes 8 --graph yes").expect(6).out


ON_GPU = "--device cuda --counts 1188 -o all -d int8,bfloat16,float64 --placement both -n 2 -w 0"


@pytest.mark.parametrize("ranks,gpus", [(3, 3), (11, 2)])
def test_local_on_gpus(collbench, ranks, gpus):
    run = collbench(f"all --transport local {ON_GPU}", "standin", ranks, {"STANDIN_GPUS": gpus})
    assert run.expect(0).report["shared_gpu"] == (ranks > gpus)
    assert len({rank["gpu_uuid"] for rank in run.report["environment"]["ranks"]}) == gpus
    collbench("selftest --transport local --device cuda", "standin", 2).expect(0)


def test_local_needs_peer_access(collbench):
    run = collbench("barrier --transport local --device cuda", "standin", 2, {"STANDIN_PEERS": 0})
    assert "access to GPU" in run.expect(1).report["summary"]


@needs_mpi
def test_mpi_takes_gpu_buffers_only_if_it_says_so(collbench):
    line = f"all --transport mpi {ON_GPU}"
    assert "CUDA-aware" in collbench(line, "standin", 3).expect(1).report["summary"]
    assert (
        collbench(line, "standin", 3, {"STANDIN_AWARE_MPI": 1}).expect(0).report["device"] == "cuda"
    )


def test_what_would_mean_nothing_is_no_pass(collbench):
    assert "share a GPU" in collbench("all_reduce --min-busbw 1KB/s", "shared-gpu").expect(2).err
    assert "or captured" in collbench("barrier --graph yes", "nccl").expect(2).err


@pytest.mark.parametrize("clique,code", [(7, 0), (8, 1)])
def test_gpu_check_holds_the_nvlink_domain_against_nvidia_smi(collbench, clique, code):
    mock = collbench.folder / "nvidia-smi"
    mock.write_text(f"#!/bin/sh\necho '01010101-0101-0101-0101-010101010101, {clique}'\n")
    mock.chmod(0o755)
    settings = {"STANDIN_CLIQUE": "7", "PATH": f"{collbench.folder}:/usr/bin:/bin"}
    done = gpu_check(collbench.folder, "--only", "^nvlink", **settings)
    assert done.returncode == code, done.stdout + done.stderr
