"""Which MPI is loaded, and whether collbench declares it as its header does.

COLLBENCH_MPI_HEADERS lists further folders with an mpi.h, and COLLBENCH_MPI_INSTALLS the prefixes
of further MPIs to run on. Both have colons between their items.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import (
    AWKWARD,
    BUILD,
    BUILT_IN,
    MPI_SETTINGS,
    MPIRUN_SETTINGS,
    PROGRAM,
    ROOT,
    needs_mpi,
)


def listed_in(variable):
    return [Path(item) for item in os.getenv(variable, "").split(":") if item]


ABI = (ROOT / "transports/mpi/abi.h").read_text()
FUNCTIONS = set(re.findall(r'"(MPI_\w+)"', ABI))
HANDLES = set(re.findall(r'"(ompi_\w+)"', ABI))
INSTALLS = listed_in("COLLBENCH_MPI_INSTALLS")
# scripts/test unpacks MPICH's header.
HEADERS = [header.parent for header in BUILD.glob("mpich/**/mpi.h")]
HEADERS += listed_in("COLLBENCH_MPI_HEADERS") + [prefix / "include" for prefix in INSTALLS]
COMPILER = os.getenv("CXX") or shutil.which("c++") or "clang++"

OPEN_MPI_4 = {"OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 2, "OMPI_MCA_orte_launch": 1}
OPEN_MPI_5 = {"OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 2, "PRTE_LAUNCHED": 1}
HYDRA = {"PMI_RANK": 0, "PMI_SIZE": 2, "MPI_LOCALNRANKS": 2}

# Each can be loaded and asked for its version, and no more: its file, ABI marker and banner.
MADE_UP = {
    "four": ("lib/libmpi.so.40", "ompi_mpi_comm_world", "Open MPI v4.0.9, package: x"),
    "five": ("lib64/libmpi.so.40", "ompi_mpi_comm_world", "Open MPI v5.9.0, package: x"),
    "mpich": ("lib/libmpich.so.12", "MPIR_Dup_fn", r"MPICH Version:\t4.0.2\nMPICH ABI: 14"),
    "intel": ("lib/release/libmpi.so.12", "MPIR_Dup_fn", "Intel(R) MPI Library 2021.9 for Linux"),
    "cray": ("lib/libmpi_gnu_91.so.12", "MPIR_Dup_fn", "MPI VERSION    : CRAY MPICH version 8.1"),
    "other": ("lib/libmpi.so", "unheard_of", "HPE MPT 2.25"),
}


def assert_all_checked(program):
    done = subprocess.run([program], capture_output=True, text=True)
    assert done.returncode == 0, re.findall("WRONG .*", done.stdout)
    assert set(re.findall("right (.*)", done.stdout)) >= FUNCTIONS | HANDLES
    assert set(re.findall("loaded (.*)", done.stdout)) == FUNCTIONS


@needs_mpi
def test_the_declarations_match_the_builds_header():
    assert_all_checked(BUILD / "tests/mpi-abi")


@pytest.mark.parametrize("folder", HEADERS, ids=str)
def test_the_declarations_match_another_header(folder, tmp_path):
    assert (folder / "mpi.h").exists()
    flags = ["-std=c++20", "-DMPICH_SKIP_MPICXX", "-DOMPI_SKIP_MPICXX", f"-I{ROOT}", f"-I{folder}"]
    source = ROOT / "tests/mpi_abi/check.cpp"
    subprocess.run([COMPILER, *flags, source, "-o", tmp_path / "check"], check=True)
    assert_all_checked(tmp_path / "check")


@pytest.fixture(scope="module")
def installs(tmp_path_factory):
    root = tmp_path_factory.mktemp("installs").resolve()
    for name, (file, marker, banner) in MADE_UP.items():
        path = root / name / file
        path.parent.mkdir(parents=True)
        (root / name / "bin").mkdir()
        body = f'(char* text, int* n) {{ __builtin_strcpy(text, "{banner}"); return 0; }}\n'
        source = (
            f"int {marker}; int PMPI_Get_library_version{body} int MPI_Get_library_version{body}"
        )
        for function in FUNCTIONS - {"MPI_Get_library_version"}:
            source += f"int {function}(void) {{ return 1; }}\n"
        command = [COMPILER, "-xc", "-", "-shared", "-fPIC", "-o", path]
        subprocess.run(command, input=source, text=True, check=True)
    shutil.copy("/bin/sh", root / "intel/bin/hydra_pmi_proxy")
    shutil.copy("/bin/sh", root / "five/bin/prted")
    shutil.copy("/bin/sh", root / "mpich/bin/mpiexec.gforker")
    launcher = root / "mpich/bin/mpiexec"
    launcher.write_text('#!/bin/sh\necho "started by $0 $1 $2" >&2\n')
    launcher.chmod(0o755)
    return root


def found(collbench, *options, env=None, under=()):
    """What `info` says of MPI."""
    command = [*under, PROGRAM, "info", *options]
    run = collbench.finish(collbench.spawn(command, {**os.environ, **(env or {})})).expect(0)
    return re.search(r"^  mpi +(.*)", run.out, re.M)[1]


def test_the_program_is_not_linked_with_mpi():
    needed = subprocess.run(["ldd", PROGRAM], capture_output=True, text=True, check=True).stdout
    assert "libc.so" in needed and "libmpi" not in needed


@pytest.mark.parametrize(
    "name,version",
    [
        ("five", "Open MPI 5.9.0"),
        ("mpich", "MPICH 4.0.2"),
        ("intel", "Intel(R) MPI Library 2021.9 for Linux"),
        ("cray", "CRAY MPICH 8.1"),
    ],
)
def test_the_option_takes_a_prefix_a_folder_or_a_file(collbench, installs, name, version):
    file = installs / name / MADE_UP[name][0]
    for path in (installs / name, f"{file.parent}/", os.path.relpath(file, collbench.folder)):
        assert found(collbench, "--mpi-lib", path) == f"{version} at {file}"


@pytest.mark.parametrize(
    "launcher,daemon,name",
    [(OPEN_MPI_5, "five/bin/prted", "five"), (HYDRA, "intel/bin/hydra_pmi_proxy", "intel")],
)
def test_a_launchers_own_library_wins_over_one_that_does_not_suit(
    collbench, installs, launcher, daemon, name
):
    # A wrapper script stands between the daemon and collbench.
    under = [installs / daemon, "-c", '/bin/sh -c \'"$@"; exit\' - "$@"; exit', "-"]
    env = launcher | {"LD_LIBRARY_PATH": installs / "four/lib"}
    assert found(collbench, env=env, under=under).endswith(f"{name}/{MADE_UP[name][0]}")


def test_the_library_path_swaps_one_build_for_another_under_one_launcher(collbench, installs):
    under = [installs / "intel/bin/hydra_pmi_proxy", "-c", '"$@"; exit', "-"]
    env = HYDRA | {"LD_LIBRARY_PATH": installs / "mpich/lib"}
    assert found(collbench, env=env, under=under).startswith("MPICH 4.0.2")


def test_a_launcher_whose_variables_name_no_mpi_is_known_by_its_program(collbench, installs):
    under = [installs / "mpich/bin/mpiexec.gforker", "-c", '"$@"; exit', "-"]
    env = {"PMI_RANK": 0, "PMI_SIZE": 2}
    assert found(collbench, env=env, under=under).startswith("MPICH 4.0.2")


def library_warnings(run):
    texts = run.expect(0).report["warnings"]
    return [text for text in texts if re.search("LD_LIBRARY_PATH|file", text)]


@needs_mpi
def test_a_library_that_was_passed_over_is_named(collbench, installs):
    own = BUILT_IN["mpi"].split(" at ")[1]
    other = installs / "mpich" / MADE_UP["mpich"][0]
    run = collbench("barrier -n 1", "mpirun", 2, {"LD_LIBRARY_PATH": other.parent})
    (warning,) = library_warnings(run)
    assert warning.startswith(f"{own} was loaded in place of LD_LIBRARY_PATH's {other}")
    run = collbench("barrier -n 1", "mpirun", 2, {"LD_LIBRARY_PATH": Path(own).parent})
    assert library_warnings(run) == []


def with_second_rank(collbench, *settings):
    rank = [PROGRAM, *"barrier -n 1 --device cpu --json report.json".split()]
    command = ["mpirun", "-n", "1", *rank, ":", "-n", "1", "env", *settings, *rank]
    env = {**os.environ, **MPI_SETTINGS, **MPIRUN_SETTINGS}
    return collbench.finish(collbench.spawn(command, env))


@needs_mpi
def test_ranks_that_load_different_files_are_named(collbench):
    own = BUILT_IN["mpi"].split(" at ")[1]
    copy = shutil.copy(own, collbench.folder.resolve() / "libmpi.so.40")
    (warning,) = library_warnings(with_second_rank(collbench, f"LD_LIBRARY_PATH={copy.parent}"))
    assert f"{own} on rank 0" in warning and f"{copy} on rank 1" in warning


@needs_mpi
def test_a_rules_file_that_a_rank_cannot_read_is_named(collbench):
    setting = "OMPI_MCA_coll_tuned_dynamic_rules_filename=rules.conf"
    warning = "on rank 1, Open MPI ignores its rules file 'rules.conf', as that cannot be read"
    assert warning in library_warnings(with_second_rank(collbench, setting))


@needs_mpi
@pytest.mark.parametrize("command", ["barrier -n 1", "health --bad-hosts bad.txt"])
@pytest.mark.parametrize("text", [None, "1\n"], ids=["missing", "stale"])
def test_ranks_with_unlike_rules_are_refused_and_not_blamed(collbench, command, text):
    (collbench.folder / "a.conf").write_text("0\n")
    if text:
        (collbench.folder / "b.conf").write_text(text)
    report = with_rules(collbench, command, "a.conf", "b.conf").expect(1).report
    assert re.search("disagree on the library's rules file: .* and rank 1 ", report["summary"])
    assert not report.get("suspects") and not report["results"]


@needs_mpi
def test_copies_of_one_rules_file_are_alike(collbench):
    for name in "a.conf", "b.conf":
        (collbench.folder / name).write_text("0\n")
    warnings = library_warnings(with_rules(collbench, "barrier -n 1", "a.conf", "b.conf"))
    assert not any("ignores" in warning for warning in warnings)


def with_rules(collbench, command, *files):
    line = f"{PROGRAM} {command} --device cpu --json report.json"
    setting = "OMPI_MCA_coll_tuned_dynamic_rules_filename"
    return collbench.each(*(f"env {setting}={file} {line}" for file in files))


def test_open_mpi_5_says_where_its_library_is(collbench, installs):
    env = OPEN_MPI_5 | {"OMPI_LIBDIR_LOC": installs / "five/lib64"}
    assert found(collbench, env=env).startswith("Open MPI 5.9.0")


def test_a_broken_library_on_the_path_is_not_passed_over(collbench):
    (collbench.folder / "libmpi.so.40").write_text("not a library")
    said = found(collbench, env={"LD_LIBRARY_PATH": collbench.folder})
    assert said.startswith("unavailable") and "libmpi.so.40: file too short" in said


def test_it_starts_the_launcher_of_the_library(collbench, installs):
    run = collbench(f"barrier --device cpu --mpi-lib {installs}/mpich", None, 3).expect(1)
    assert f"started by {installs}/mpich/bin/mpiexec -n 3" in run.err


@pytest.mark.parametrize(
    "path,launcher,cause",
    [
        ("none.so", {}, "none.so: cannot open"),
        ("four/bin", {}, "there is no libmpi in"),
        ("other", {}, "is HPE MPT 2.25, with neither Open MPI's ABI nor MPICH's"),
        ("cray", {}, "no mpirun is installed with"),
        ("four", HYDRA, "is Open MPI 4.0.9, but the launcher belongs to MPICH"),
        ("four", OPEN_MPI_5, "is Open MPI 4.0.9, but the launcher belongs to Open MPI 5"),
        ("five", OPEN_MPI_4, "is Open MPI 5.9.0, but the launcher belongs to Open MPI 4"),
        ("mpich", OPEN_MPI_4, "is MPICH 4.0.2, but the launcher belongs to Open MPI 4"),
    ],
)
def test_a_library_that_will_not_do_is_an_error(collbench, installs, path, launcher, cause):
    run = collbench(f"barrier --mpi-lib {installs / path}", "mpi", env=launcher).expect(1)
    assert run.report["verdict"] == "error" and run.suspects == []
    assert cause in run.report["summary"] and "--mpi-lib" in run.report["summary"]


def test_any_process_says_that_it_lacks_the_library(collbench):
    env = HYDRA | {"PMI_RANK": 1}
    run = collbench("barrier --mpi-lib libm.so.6", "mpi", env=env).expect(1)
    assert "libm.so.6 is not a library of MPI" in run.err


@needs_mpi
def test_processes_that_each_start_alone_do_not_pass(collbench):
    run = collbench("barrier -n 1", "mpi", env={"PMI_RANK": 0, "PMI_SIZE": 2}).expect(1)
    assert re.search("counts 2 processes, but .* sees 1; .*--mpi-lib", run.report["summary"])
    assert "unset PMI_SIZE" in run.report["summary"]


@needs_mpi
def test_a_preloaded_mpi_is_not_joined_by_a_second(collbench, installs):
    preload = {"LD_PRELOAD": AWKWARD}
    own = found(collbench, env=preload)
    assert found(collbench, env=preload | {"CRAY_MPICH_DIR": installs / "cray"}) == own
    assert found(collbench, "--mpi-lib", own.split(" at ")[1], env=preload) == own
    refusal = found(collbench, "--mpi-lib", installs / "five", env=preload)
    assert "is loaded already; unset LD_PRELOAD" in refusal


@needs_mpi
@pytest.mark.parametrize("transport", ["mpi", "gloo"])
def test_the_option_names_the_mpi_through_which_processes_meet(collbench, transport):
    if BUILT_IN[transport].startswith("unavailable"):
        pytest.skip(BUILT_IN[transport])
    file = BUILT_IN["mpi"].split(" at ")[1]
    line = f"barrier -n 1 --transport {transport} --mpi-lib"
    used = collbench(f"{line} {file}", "mpirun").expect(0).report["transport"]
    assert used["name"] == transport and (used["library"] == file) == (transport == "mpi")
    assert "none.so: cannot open" in collbench(f"{line} none.so", "mpirun").expect(1).err


def test_the_option_is_refused_where_no_mpi_could_be_used(collbench):
    assert "--mpi-lib needs the mpi transport" in collbench("barrier --mpi-lib x").expect(2).err


@pytest.mark.parametrize("prefix", INSTALLS, ids=str)
@pytest.mark.parametrize("has_launcher", [True, False])
def test_every_collective_passes_on_another_mpi(collbench, prefix, has_launcher):
    line = (
        "all --sizes 8,4K -d f32,bf16,uint8 --placement both -n 2 --device cpu --json report.json"
    )
    command = [PROGRAM, *line.split()]
    if has_launcher:
        command = [prefix / "bin/mpirun", "-n", "3", *command]
    else:
        command += ["--mpi-lib", prefix, "--ranks", "3"]
    env = {**os.environ, **MPI_SETTINGS, **MPIRUN_SETTINGS, "LSAN_OPTIONS": "detect_leaks=0"}
    run = collbench.finish(collbench.spawn(command, env)).expect(0)
    assert Path(run.report["transport"]["library"]).is_relative_to(prefix.resolve())
