"""collbench tune, on libraries that a layer or a stand-in gives a fast algorithm."""

import json
import signal
import time

import pytest
from harness import BUILD, MPIRUN_SETTINGS, needs_mpi, needs_nccl

OLDER = "an older file\n"
DOUBLING, RING, SEGMENTED_RING = 3, 4, 5
# The gap is far more than a busy machine's noise.
SEARCH = "tune all_reduce --sizes 1K -n 1 -w 0 --launches 4 --out tuned.conf"
FAST_TREE = {"STANDIN_NCCL_FAST": "tree", "STANDIN_SLOW_MS": 25}
WORKLOAD = """format = "collbench.workload/1"
ranks = 2

[[call]]
collective = "all_reduce"
bytes = "1K"
times = 3

[[call]]
collective = "broadcast"
bytes = "1K"
"""


def layer(**settings):
    env = {f"ALGORITHM_{name.upper()}": value for name, value in settings.items()}
    return {"LD_PRELOAD": BUILD / "tests/libalgorithm-mpi.so", "ALGORITHM_MS": 60, **env}


@pytest.fixture
def file(collbench):
    path = collbench.folder / "tuned.conf"
    path.write_text(OLDER)
    return path


def settings_in(file):
    lines = [line.split("#")[0].strip() for line in file.read_text().splitlines()]
    return [line for line in lines if line]


def rejected(run):
    return [entry["algorithm"] for entry in run.report["tuning"]["rejected"]]


@needs_mpi
def test_the_fastest_algorithm_is_rejected_for_wrong_data_and_the_next_is_confirmed(
    collbench, file
):
    env = layer(fast=RING, bad=DOUBLING, fault="wrong-in-place") | MPIRUN_SETTINGS
    line = f"{SEARCH} --algorithms recursive_doubling,ring --html page.html"
    run = collbench(f"{line} --launcher 'mpirun -n 2'", "mpi", None, env).expect(3)
    tuning = run.report["tuning"]
    assert rejected(run) == ["recursive_doubling"]
    assert "--placement in --algorithms recursive_doubling" in tuning["rejected"][0]["repeat"]
    assert tuning["speedup"] > 1 and tuning["launch_pairs"] == 4
    blocks = "1, 1, 0 0 0 0, 2, 3, 0 0 0 0, 1024 4 0 0, 1025 0 0 0, 3, 1, 0 0 0 0"
    assert settings_in(file) == ["1", "2", "3", *blocks.split(", ")]
    assert tuning["environment"]["OMPI_MCA_coll_tuned_dynamic_rules_filename"] == str(file)
    assert "export OMPI_MCA_coll_tuned_use_dynamic_rules=1" in run.out
    page = (collbench.folder / "page.html").read_text()
    assert "ring at 1K" in page and "The winner at each size" in page
    assert not list(collbench.folder.glob("collbench-tune-*"))


@needs_mpi
def test_under_a_launcher_it_claims_nothing_and_open_mpi_reads_the_file(collbench, file):
    run = collbench(f"{SEARCH} --algorithms ring", "mpirun", 3, layer(fast=RING)).expect(6)
    assert run.report["tuning"]["speedup"] is None
    assert "--launcher 'mpirun -n 3'" in run.report["summary"]
    # Open MPI fails a call whose rule has an algorithm that it does not know.
    file.write_text(file.read_text().replace("1024 4 ", "1024 99 "))
    env = run.report["tuning"]["environment"]
    line = "all_reduce -n 1 --groups 0,1 --groups 0,1,2,3 --groups 0,1,2 --sizes 1020,1028,1024"
    used = collbench(line, "mpi", 4, env).expect(1)
    assert [result["status"] for result in used.results] == ["pass"] * 8 + ["error"]


@needs_mpi
def test_a_winner_must_pass_at_an_odd_count_whatever_a_profile_excuses(collbench, file):
    (collbench.folder / "known.toml").write_text(
        '[[expect_failure]]\ncases = ["all_reduce/*"]\nreason = "known"\n'
    )
    env = layer(bad=RING, fault="wrong-when-odd")
    run = collbench(f"{SEARCH} --algorithms ring --profile known.toml", "mpirun", env=env).expect(3)
    assert rejected(run) == ["ring"] and file.read_text() == OLDER


@needs_mpi
def test_a_winner_is_checked_in_other_types_at_the_least_size_that_it_serves(collbench, file):
    env = layer(bad=SEGMENTED_RING, fault="wrong-in-float64")
    line = f"{SEARCH.replace('1K', '128K')} --algorithms segmented_ring:64K"
    run = collbench(line, "mpirun", env=env).expect(3)
    assert rejected(run) == ["segmented_ring:64K"] and file.read_text() == OLDER


@needs_mpi
def test_what_was_never_compared_has_no_winner_and_is_named(collbench, file):
    line = SEARCH.replace("all_reduce", "all_reduce,all_gather_v,permute")
    env = layer(fast=0, ms=40)
    run = collbench(f"{line} --algorithms ring", "mpirun", env=env).expect(0)
    assert [size["collective"] for size in run.report["tuning"]["sizes"]] == ["all_reduce"]
    assert "at the 1 size searched, but not all were" in run.report["summary"]
    for text in ("\n".join(run.report["warnings"]), file.read_text()):
        assert "all_gather_v was not searched" in text and "cannot change its algorithm" in text
        assert "permute was not searched at 1K: none of the algorithms" in text


@needs_mpi
def test_a_candidate_that_hangs_under_a_launcher_is_rejected(collbench, file):
    env = layer(bad=RING, fault="hang")
    run = collbench(f"{SEARCH} --algorithms ring --timeout 2s", "mpirun", env=env).expect(4)
    assert rejected(run) == ["ring"] and file.read_text() == OLDER


@needs_mpi
def test_a_launch_that_is_refused_replaces_an_older_report(collbench, file):
    older = collbench.folder / "older.json"
    older.write_text('{"verdict": "pass"}')
    line = f"{SEARCH} --launcher 'mpirun -n 2' --ranks 4 --json older.json"
    collbench(line, "mpi", None, MPIRUN_SETTINGS, report=False).expect(2)
    assert "--ranks is 4" in json.loads(older.read_text())["summary"]


@needs_mpi
@pytest.mark.parametrize("fault,codes", [("hang", {4}), ("crash", {1, 4})])
def test_a_candidate_that_hangs_or_crashes_is_named(collbench, file, fault, codes):
    line = f"{SEARCH} --algorithms ring --timeout 2s"
    run = collbench(line, "mpi", env=layer(bad=RING, fault=fault))
    assert run.code in codes and "the algorithm ring" in run.report["summary"]
    assert rejected(run) == ["ring"] and file.read_text() == OLDER


@needs_mpi
def test_a_fault_in_a_fresh_launch_writes_nothing(collbench, file):
    env = layer(bad=RING, fault="wrong-from-file")
    run = collbench(f"{SEARCH} --algorithms ring", "mpi", env=env).expect(3)
    assert rejected(run) == ["ring"] and file.read_text() == OLDER


@needs_nccl
def test_nccl_gets_a_configuration_file(collbench, file):
    (collbench.folder / ".nccl.conf").write_text("NCCL_BUFFSIZE=8388608")
    env = FAST_TREE | {"HOME": collbench.folder}
    run = collbench(f"{SEARCH} --algorithms tree,nvls", "nccl", env=env).expect(0)
    assert settings_in(file) == ["NCCL_ALGO=allreduce:tree", "NCCL_BUFFSIZE=8388608"]
    assert run.report["tuning"]["environment"] == {"NCCL_CONF_FILE": str(file)}
    assert run.report["tuning"]["speedup"] > 1
    (collbench.folder / "stored.json").write_text(collbench.report.read_text())
    stored = collbench("report stored.json", None, None, report=False)
    assert f"export NCCL_CONF_FILE={file}" in stored.out


@needs_nccl
def test_nccl_gets_the_plugins_table_and_a_rule_with_no_effect_is_taken_out(collbench, file):
    (collbench.folder / "tuner.so").touch()
    line = f"{SEARCH} --algorithms tree:simple:4 --nccl-tuner tuner.so"
    under = collbench(line, "mpirun-nccl", env=FAST_TREE).expect(6)
    assert settings_in(file)[0] == "allreduce,1024,1024,tree,simple,4,-1,2"
    assert [row.split(",")[3:6] for row in settings_in(file)[1:]] == [["ring", "simple", "0"]] * 5
    assert under.report["tuning"]["environment"]["NCCL_TUNER_PLUGIN"].endswith("/tuner.so")
    # With a plugin, the stand-in is slower than without.
    run = collbench(line, "nccl", env=FAST_TREE).expect(0)
    assert "the default is already best" in run.report["summary"]
    assert (rejected(run), run.report["tuning"]["speedup"]) == (["tree:simple:4"], 1)
    assert settings_in(file) == [] and "export" not in run.out


@needs_nccl
def test_a_workload_gives_its_steps_speedup(collbench, file):
    (collbench.folder / "job.toml").write_text(WORKLOAD)
    line = "tune --workload job.toml -n 1 -w 0 --launches 4 --algorithms tree --out tuned.conf"
    run = collbench(line, "nccl", env=FAST_TREE).expect(0)
    assert "a step is" in run.report["summary"]
    # The broadcast is as slow as before.
    (size,) = run.report["tuning"]["sizes"]
    assert 1 < run.report["tuning"]["speedup"] < size["speedup"]
    assert "both read and written" in collbench(f"{line} --out job.toml", "nccl").expect(2).err


@needs_nccl
@pytest.mark.parametrize(
    "via,options,env,code",
    [
        ("shared-gpu", "--algorithms tree", {}, 6),
        ("nccl", "--budget 1ms", FAST_TREE, 6),
        ("nccl", "", {"STANDIN_NCCL_CORRUPTS": 1}, 3),
    ],
)
def test_a_search_that_shows_nothing_leaves_the_file(collbench, file, via, options, env, code):
    run = collbench(f"{SEARCH} {options}", via, env=env).expect(code)
    assert run.report["tuning"]["file"] is None and file.read_text() == OLDER


@needs_nccl
def test_an_interrupted_search_leaves_the_file(collbench, file):
    process = collbench.start(f"{SEARCH} -n 1000", "nccl", env=FAST_TREE)
    while process.poll() is None and not list(collbench.folder.glob("collbench-tune-*/*.trial")):
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert collbench.finish(process).expect(130).report["verdict"] == "incomplete"
    assert file.read_text() == OLDER and not list(collbench.folder.glob("collbench-tune-*"))


@pytest.mark.parametrize(
    "launcher,message",
    [("no-such-launcher", "check its spelling"), ("sh -c 'exit 2'", "exited 2 before the search")],
)
def test_a_launcher_that_fails_is_named_and_leaves_the_file(collbench, file, launcher, message):
    summary = collbench(f'{SEARCH} --launcher "{launcher}"', None, None).expect(1).report["summary"]
    assert launcher in summary and message in summary
    assert file.read_text() == OLDER


@pytest.mark.parametrize(
    "text,options,env",
    [
        ("# mine\r\nbtl = self,vader\r\n", "", {}),
        ("--mca btl self,vader\n", "", {}),
        ("# none yet\n", "", {"OMPI_MCA_mca_base_param_files": "other.conf:tuned.conf"}),
        ("n1 slots=2\n", "--launcher 'false --hostfile=tuned.conf'", {}),
    ],
)
def test_it_replaces_no_file_of_the_users_settings(collbench, file, text, options, env):
    file.write_bytes(text.encode())
    assert "--out would replace" in collbench(f"{SEARCH} {options}", env=env).expect(2).err
    assert file.read_bytes() == text.encode()


@pytest.mark.parametrize(
    "line,message",
    [
        (SEARCH, "the local transport has no algorithms"),
        ("tune all_reduce", "needs --out"),
        ("tune --out tuned.conf", "name a collective"),
        (f"{SEARCH} --check none", "takes no --check none"),
        (f"{SEARCH} --html tuned.conf", "both write"),
        (f"{SEARCH} --out -", "must be a file"),
        (f"{SEARCH} --out no/such.conf", "cannot write"),
        (f"{SEARCH} --workload job.toml", "its own collectives"),
    ],
)
def test_bad_usage_loses_nothing(collbench, file, line, message):
    (collbench.folder / "older.md").write_text(OLDER)
    assert message in collbench(f"{line} --markdown older.md").expect(2).err
    assert file.read_text() == (collbench.folder / "older.md").read_text() == OLDER
