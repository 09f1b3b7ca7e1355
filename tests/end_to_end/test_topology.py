"""Racks from --topology and from Slurm, and NVLink domains from the stand-in NVML."""

import shlex
import socket
import subprocess

import pytest
from harness import BUILD, PROGRAM, STANDIN, needs_mpi, needs_nccl

HOST = socket.gethostname()
TREE = "SwitchName=s0 Nodes=n[0,2]\nSwitchName=s1 Nodes=n1\nSwitchName=top Switches=s[0-1]\n"
CASE = "all_reduce --sizes 64 -n 2"
needs_standin = pytest.mark.skipif(not STANDIN.exists(), reason="built without CUDA")


def of_ranks(run, field):
    return [rank[field] for rank in run.report["environment"]["ranks"]]


def on_hosts(collbench, *lines):
    """Rank i is on a host called ni, and `lines[i]` is its command."""
    if subprocess.run(["unshare", "-u", "true"], capture_output=True).returncode != 0:
        pytest.skip("a host name of one's own needs root")
    scripts = [f"hostname n{i}; {line} --device cpu" for i, line in enumerate(lines)]
    return collbench.each(*(f"unshare -u sh -c {shlex.quote(script)}" for script in scripts))


@pytest.mark.parametrize("line", [CASE, "verify --filter 'barrier/*'", "selftest"])
def test_a_report_gives_each_rank_its_rack(collbench, line):
    (collbench.folder / "t").write_text(f"Host,Rack\r\n{HOST.upper()},r7\r\n", "utf-8-sig")
    run = collbench(f"{line} --topology t").expect(0)
    assert (of_ranks(run, "rack"), of_ranks(run, "nvlink_domain")) == (["r7"] * 2, [None] * 2)


def test_a_file_wins_over_the_jobs_own_topology(collbench):
    (collbench.folder / "t").write_text(TREE)
    env = {"SLURMD_NODENAME": "n1", "SLURM_TOPOLOGY_ADDR": "b4.n1"}
    env["SLURM_TOPOLOGY_ADDR_PATTERN"] = "block.node"
    assert of_ranks(collbench(f"{CASE} --groups rack", env=env).expect(0), "rack") == ["b4"] * 2
    assert of_ranks(collbench(f"{CASE} --topology t", env=env).expect(0), "rack") == ["s1"] * 2


@pytest.mark.parametrize("more", ["", "--list"])
def test_no_topology_or_one_of_other_hosts_is_an_error(collbench, more):
    (collbench.folder / "t").write_text("elsewhere9 s0\n")
    assert "needs a topology" in collbench(f"{CASE} --groups rack {more}").expect(2).err
    assert "none of this job's hosts" in collbench(f"{CASE} --topology t {more}").expect(2).err


@pytest.mark.parametrize("output", ["t", "inner"])
@pytest.mark.parametrize("via", ["local", pytest.param("mpirun", marks=needs_mpi)])
def test_no_output_replaces_a_topology(collbench, output, via):
    files = {"t": "Include inner\n", "inner": f"SwitchName=s0 Nodes={HOST}\n"}
    for name, text in files.items():
        (collbench.folder / name).write_text(text)
    run = collbench(f"{CASE} --topology t --csv {output}", via).expect(2)
    assert (run.err.count("both read and written"), run.report) == (1, None)
    assert {name: (collbench.folder / name).read_text() for name in files} == files


@needs_mpi
def test_racks_are_groups_and_a_failure_is_repeated_without_the_file(collbench):
    (collbench.folder / "t").write_text(TREE)
    line = f"{PROGRAM} {CASE} --groups rack --inject bit_flip:rank=4 --json report.json --topology"
    run = on_hosts(collbench, f"{line} t", *[f"{line} only-on-the-first-host"] * 4).expect(3)
    assert of_ranks(run, "rack") == ["s0", "s1", "s0", None, None]
    assert [each for each in run.report["warnings"] if each.endswith("the same: n3, n4")]
    (result,) = run.results
    assert result["id"] == "all_reduce/float32/sum/64/out/groups=0,2;1;3,4"
    # The command runs over MPI, which leaks.
    env = {"LSAN_OPTIONS": "detect_leaks=0"}
    again = collbench(result["repeat"].split("collbench ", 1)[1], None, None, env).expect(3)
    assert again.results[0]["id"] == result["id"]
    for field in ("rank", "call", "index", "actual"):
        assert [each[field] for each in again.errors] == [each[field] for each in run.errors]


@needs_mpi
def test_a_list_has_the_racks_of_slurms_addresses(collbench):
    line = f"SLURM_TOPOLOGY_ADDR_PATTERN=switch.node {PROGRAM} {CASE} --groups rack --list"
    addresses = ["s0.n0", "s1.n1", "s0.n2", "s0.n0"]
    run = on_hosts(collbench, *(f"SLURM_TOPOLOGY_ADDR={each} {line}" for each in addresses))
    assert run.expect(0).out == "all_reduce/float32/sum/64/out/groups=0,2;1;3\n"
    assert "the same: n3\n" in run.err


@needs_nccl
def test_every_process_learns_of_a_bad_file(collbench):
    (collbench.folder / "t").write_text(f"{TREE}SwitchName=s2 Nodes=n[5-4]\n")
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        env = {"WORLD_SIZE": 2, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": holder.getsockname()[1]}
        ranks = [
            collbench.start("health --topology t", "plain", env=env | {"RANK": r}) for r in (0, 1)
        ]
        first, _ = [collbench.finish(rank).expect(2) for rank in ranks]
    assert "t:4: the range 5-4" in first.err and first.report is None


def domains(collbench, **env):
    line = f"{CASE} --transport local --device cuda"
    run = collbench(line, "standin", 3, {"STANDIN_GPUS": 3, **env}).expect(0)
    return of_ranks(run, "nvlink_domain")


@needs_standin
def test_each_rank_has_its_own_gpus_clique(collbench):
    cluster = "abababab-abab-abab-abab-abababababab"
    found = domains(collbench, STANDIN_CLIQUE="32766,0", STANDIN_CLUSTER=0xAB)
    assert found == [f"{cluster}.32766", f"{cluster}.0", None]


@needs_standin
@pytest.mark.parametrize("name,value", [("CLUSTER", 0), ("FABRIC_STATE", 2), ("FABRIC_STATUS", 9)])
def test_a_gpu_that_has_not_joined_a_fabric_is_in_no_domain(collbench, name, value):
    assert domains(collbench, STANDIN_CLIQUE=1, **{f"STANDIN_{name}": value}) == [None] * 3


@needs_standin
@pytest.mark.parametrize("library", [BUILD / "tests/libstandin-cuda.so", __file__])
def test_an_nvml_that_lacks_the_calls_or_does_not_load_gives_no_domain(collbench, library):
    (collbench.folder / "libnvidia-ml.so.1").symlink_to(library)
    assert domains(collbench, STANDIN_CLIQUE=1, LD_LIBRARY_PATH=collbench.folder) == [None] * 3
