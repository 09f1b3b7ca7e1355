import json
import signal
import time

import pytest
from harness import needs_mpi

BAD_USAGE = {
    "all_reduce --size 8": "did you mean '--sizes'",
    "all_reduec": "did you mean 'all_reduce'",
    "kernel": "did you mean 'kernels'",
    "all_reduce -d flaot32": "did you mean 'float32'",
    "all_reduce --sizes 8:1X": "cannot read '1X'",
    "all_reduce --sizes 8 16": "unexpected '16'",
    "all_reduce --sizes --iters 3": "--sizes needs a value",
    "all_reduce --sizes 8 --counts 2": "not both",
    "all_reduce --sizes 2": "no case",
    "all_reduce --sizes 8T": "of memory",
    "all_reduce --sizes 1:1G:+1": "more than 100000",
    "all_reduce --groups '0,1;1'": "overlap",
    "all_reduce --groups 0,2": "out of range",
    "all_reduce --groups 0 2 1 3": "quote it",
    "all_reduce --mesh x=3 --axes x": "--mesh has 3 ranks",
    "all_reduce -n 0": "--iters",
    "all_reduce --dump dump.json": "--dump takes at most",
    "all_reduce --sizes 8 --dump missing/dump.json": "cannot write missing/dump.json",
    "all_reduce --sizes 8 --dump report.json": "both write to",
    "reduce -r 2": "out of range",
    "permute --pairs 0:1,1:1": "target twice",
    "all_gather --shape 4x6 --dim 2": "has no dimension 2",
    "reduce_scatter --shape 3x3": "does not divide among 2",
    "all_reduce --shape 4x6 --sizes 8": "only one of",
    "all_to_all --tensors 4,4": "does not apply",
    "all_reduce --inject bitflop:rank=1": "did you mean 'bit_flip'",
    "all_reduce --inject stale:rank=2": "out of range",
    "all_reduce --filter 'reduce/*'": "matches no case",
    "all_reduce --profile missing.toml": "cannot read missing.toml",
    "reshard --mesh x=2 --global-shape 4x3 --from x,_ --to _,x": "equal shards",
    "reshard --mesh x=2 --global-shape 4x4 --from x,x --to _,_": "used twice",
    "reshard --mesh x=2 --global-shape 4x4 --from x --to _,_": "an entry for each",
    "--sizes 8": "name a collective",
}


@pytest.mark.parametrize("line", BAD_USAGE)
def test_bad_usage_gets_one_line_and_loses_nothing(collbench, line):
    collbench.report.write_text("null")
    run = collbench.finish(collbench.start(line)).expect(2)
    assert run.out == ""
    (message,) = run.err.splitlines()
    assert BAD_USAGE[line] in message
    assert [file.name for file in collbench.folder.iterdir()] == ["report.json"]
    assert collbench.report.read_text() == "null"


@needs_mpi
@pytest.mark.parametrize("options", ["--size 8", "--groups 0,5", "--ranks 4", "--sizes 8 --dump /"])
def test_under_mpirun_one_rank_speaks(collbench, options):
    assert collbench(f"all_reduce {options}", "mpirun", 3).expect(2).err.count("collbench: ") == 1


@needs_mpi
def test_counts_that_mpi_cannot_take_are_skipped(collbench):
    run = collbench("all_reduce --sizes 2G -d int8", "mpirun").expect(6)
    assert "2147483647" in run.results[0]["reason"]


def test_the_table_fits_and_names_the_run(collbench):
    run = collbench("all -d e4m3 -o avg --sizes 8,1M --groups even-odd -n 1", ranks=4).expect(0)
    lines = run.out.splitlines()
    assert max(map(len, lines)) <= 100
    assert "local, 4 ranks" in lines[0]
    assert lines[-1] == "PASS: " + run.report["summary"]
    assert lines[-1].endswith("(local, 4 ranks)")
    assert run.err == ""


def test_json_on_standard_output_stands_alone(collbench):
    run = collbench("AllReduce -d half -o mean --sizes 1KiB --json -", report=False).expect(0)
    assert json.loads(run.out)["results"][0]["id"] == "all_reduce/float16/avg/1024/out"


def test_bandwidths(collbench):
    factors = {"all_reduce": 1.5, "all_gather": 0.75, "broadcast": 1, "all_to_all_v": 0.75}
    for result in collbench(f"{','.join(factors)} --sizes 4K -n 3", ranks=4).expect(0).results:
        algbw = result["bytes"] / result["time_us"]["median"] / 1000
        assert result["algbw_gb_s"] == pytest.approx(algbw, rel=1e-4)
        assert result["busbw_gb_s"] == pytest.approx(
            algbw * factors[result["collective"]], rel=1e-4
        )


def test_only_listed_settings_are_recorded(collbench):
    env = {"NCCL_DEBUG": "WARN", "UCX_TLS": "\udcff", "NCCL_API_TOKEN": "hush", "PRIVATE": "hush"}
    run = collbench("barrier -n 1", env=env).expect(0)
    assert run.report["environment"]["settings"]["NCCL_DEBUG"] == "WARN"
    assert "hush" not in collbench.report.read_text()


def test_the_settings_of_other_mpis_and_fabrics_are_recorded(collbench):
    prefixes = "FI MPIR_CVAR I_MPI UCC HCOLL SHARP".split()
    public = {f"{prefix}_MODE": "1" for prefix in prefixes}
    private = [f"{prefix}_AUTH_KEY" for prefix in prefixes]
    private += ["FI_PSM2_UUID", "MPIR_CVAR_CH3_INTERFACE_HOSTNAME", "FIRST_NAME"]
    run = collbench("barrier -n 1", env=public | dict.fromkeys(private, "hush")).expect(0)
    assert public.items() <= run.report["environment"]["settings"].items()
    assert "hush" not in collbench.report.read_text()


@pytest.mark.parametrize("flag,code", [("-U 0", 0), ("-U 1", 5), ("--tuning=1", 5), ("-H 1", 5)])
def test_the_drop_in_knows_the_flags_of_newer_releases(collbench, flag, code):
    line = f"nccl-tests all_reduce -b 8 -e 8 -n 1 -g 2 {flag}"
    run = collbench(line, None, None, {"COLLBENCH_TRANSPORT": "local"}).expect(code)
    assert ("not supported" in run.err) == (code == 5)


def test_a_run_that_measured_nothing_does_not_pass(collbench):
    run = collbench("all_reduce -d e5m2 --data rank --counts 1", ranks=6).expect(6)
    assert run.report["verdict"] == "inconclusive"


def test_one_rank_warns(collbench):
    assert "nothing crosses a link" in collbench("all_reduce --sizes 8", ranks=1).expect(0).out


def test_small_cases_give_their_coverage(collbench):
    run = collbench("all_reduce -o max --counts 1,4096 -n 1 -w 0", ranks=8).expect(0)
    assert [result["coverage"] for result in run.results] == [1 / 8, 1]


def test_list_runs_nothing(collbench):
    run = collbench("barrier,bcast --sizes 8T -r all --list").expect(0)
    assert run.report is None
    assert run.out.split() == [
        "barrier/none/none/0/none",
        "broadcast/float32/none/8796093022208/out",
        "broadcast/float32/none/8796093022208/out/root=1",
    ]


@pytest.mark.parametrize(
    "line,words",
    [
        ("--help", "Examples:"),
        ("--version", "collbench 0."),
        ("info", "transports"),
        ("kernels --device cpu --size 64K --benchmark_filter=fill/int8/moved", "vs_copy"),
    ],
)
def test_other_commands(collbench, line, words):
    assert words in collbench(line, None, None, report=False).expect(0).out


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_replaces_an_older_pass(collbench, number):
    collbench("barrier -n 1").expect(0)
    process = collbench.start("all_reduce --sizes 16M -n 10000000")
    assert process.stdout.readline().startswith("# collbench")
    process.send_signal(number)
    run = collbench.finish(process).expect(143 if number == signal.SIGTERM else -9)
    assert run.report["verdict"] == "incomplete"


def test_a_reader_that_waits_is_no_hang(collbench):
    process = collbench.start("all -d all -o all --sizes 64:512 -n 1 -w 0")
    deadline = time.monotonic() + 300
    while not collbench.report.exists() or '"verdict": "pass"' not in collbench.report.read_text():
        assert time.monotonic() < deadline and process.poll() is None
        time.sleep(0.1)
    assert collbench.finish(process).expect(0).out.splitlines()[-1].startswith("PASS")


def test_what_is_asked_for_does_not_vanish(collbench):
    run = collbench("all_reduce,all_to_all --sizes 8 -n 1", ranks=4).expect(0)
    assert [result["status"] for result in run.results] == ["pass", "skipped"]


def test_a_report_that_cannot_be_written_is_an_error(collbench):
    run = collbench("barrier -n 1 --dump /dev/full").expect(1)
    assert run.report["verdict"] == "error"


def test_a_link_to_the_report_stays_a_link(collbench):
    (collbench.folder / "latest.json").symlink_to("report.json")
    assert collbench("barrier -n 1 --json latest.json", report=False).expect(0).report
    assert (collbench.folder / "latest.json").is_symlink()
