"""What is installed from this build. Nothing here compiles; scripts/package checks its own work."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from harness import BUILD, PROGRAM, ROOT, STANDIN, nccl, needs_nccl


def output_of(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def test_a_wheel_of_the_installed_tree_puts_a_working_program_on_the_path(tmp_path):
    tree, prefix = tmp_path / "tree", tmp_path / "prefix"
    output_of("cmake", "--install", BUILD, "--prefix", tree, "--component", "collbench", "--strip")
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    settings = ["cmake.source-dir=packaging/wheel", f"cmake.define.TREE={tree}"]
    flags = ["--no-index", "--no-build-isolation", *(f"--config-settings={s}" for s in settings)]
    output_of(*pip, "wheel", *flags, "--wheel-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    version = output_of(PROGRAM, "--version").split()[1]
    assert wheel.name.startswith(f"collbench-{version}-py3-none-")
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if name.endswith("_perf")]

    output_of(*pip, "install", "--no-index", "--ignore-installed", "--prefix", prefix, wheel)
    job = "all_reduce --transport local --device cpu --ranks 2 --sizes 1K -n 3".split()
    assert "PASS: 1 case passed" in output_of(prefix / "bin/collbench", *job, cwd=tmp_path)
    assert (prefix / "share/man/man1/collbench.1").exists()


def test_a_build_by_pip_installs_nothing_under_site_packages(tmp_path):
    folders = [f"-DSKBUILD_{name}_DIR=/wheel/{name}" for name in ("DATA", "SCRIPTS")]
    off = ["-DCOLLBENCH_CUDA=OFF", "-DCOLLBENCH_MPI=OFF"]
    output_of("cmake", "-S", ROOT, "-B", tmp_path, "-DSKBUILD=2", *folders, *off)
    rules = (tmp_path / "cmake_install.cmake").read_text()
    places = set(re.findall(r'file\(INSTALL DESTINATION "([^"]*)"', rules))
    assert "/wheel/SCRIPTS" in places
    assert [place for place in places if not place.startswith("/wheel/")] == []


@needs_nccl
@pytest.mark.parametrize(
    "from_wheel,on_library_path,finds_own",
    [(True, False, True), (True, True, False), (False, False, False)],
)
def test_a_wheel_prefers_the_nccl_of_its_environment(
    tmp_path, from_wheel, on_library_path, finds_own
):
    own, active = (tmp_path / name / "lib/python3.11/site-packages" for name in ("own", "active"))
    for packages in (own, active):
        shutil.copytree(nccl("new"), packages / "nvidia/nccl/lib")
    if from_wheel:
        (own / "collbench-1.0.dist-info").mkdir()
    (tmp_path / "own/bin").mkdir()
    program = shutil.copy(STANDIN, tmp_path / "own/bin/collbench")
    env = {**os.environ, "VIRTUAL_ENV": str(tmp_path / "active")}
    env["LD_LIBRARY_PATH"] = str(nccl("new")) if on_library_path else ""
    info = output_of(program, "info", env=env)
    assert "libnccl.so.2" in info and (str(own) in info) == finds_own


@pytest.mark.parametrize(
    "words,cause", [([], "micromamba is not on the PATH"), (["mips"], "no package for 'mips'")]
)
def test_the_script_says_why_it_cannot_start(tmp_path, words, cause):
    for program in ("bash", "dirname", "uname"):
        (tmp_path / program).symlink_to(shutil.which(program))
    command = [ROOT / "scripts/package", *words]
    done = subprocess.run(command, env={"PATH": tmp_path}, capture_output=True, text=True)
    assert done.returncode == 1 and cause in done.stderr
