"""Other tools' output. The logs here are made up, in the forms that those tools print."""

import json

import pytest
from harness import ROOT

DEVICES = """# Using devices
#  Rank  0 Group  0 Pid     41 on      7alpha device  0 [0000:18:00] NVIDIA X
#  Rank  1 Group  0 Pid     42 on        beta device  0 [0000:18:00] NVIDIA X
"""
START = (
    "# nThread 1 nGpus 1 minBytes 1 maxBytes 8000000 step: 2(factor) warmup iters: 5 iters: 20\n"
)
HEADING = "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
ROW = "  8000000  1000000  float  none  -1  100.00  80.00  40.00  0  200.00  40.00  20.00  0\n"
FOOTER = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 30\n"
TOP = "# Collective test starting: all_gather_perf\n" + START + DEVICES + HEADING
NCCL = (ROOT / "tests/fixtures/nccl-tests.log").read_text()
INFO = "7alpha:41:41 [0] NCCL INFO Connected 4 4 all rings\n"
READING = {"all_gather/float32/none/8000000/out": 100, "all_gather/float32/none/8000000/in": 200}

OSU = (ROOT / "tests/fixtures/osu.log").read_text()
IMB = (ROOT / "tests/fixtures/imb.log").read_text()


def load(collbench, text, options=""):
    (collbench.folder / "log").write_bytes(text if isinstance(text, bytes) else text.encode())
    return collbench(f"import log {options}", None, None)


def times(run):
    return {result["id"]: result["time_us"]["median"] for result in run.results}


def each_line(prefix, text):
    return "".join(prefix + line for line in text.splitlines(True))


FORMS = {
    "plain": NCCL,
    "bom and crlf": "\ufeff" + NCCL.replace("\n", "\r\n"),
    "colours": each_line("\x1b[0;32m", NCCL),
    "no-break spaces": NCCL.replace(" ", "\xa0"),
    "utf-16": NCCL.encode("utf-16"),
    "decimal commas": NCCL.replace(".00", ",00"),
    "text above and a table below": "job 5\n\n" + NCCL + ROW.replace("100.00", "1.00"),
    "srun -l": each_line(" 0: ", NCCL),
    "tags in mid-row": each_line("[1,0]<stdout>:", NCCL.replace("-1  1", "-1[1,0]<stdout>:  1")),
    "cut after the root": NCCL.replace("-1  100", f"-1{INFO}{INFO}  100"),
    "cut between placements": NCCL.replace("0  200", f"0{INFO}  200"),
    "a count with an exponent": NCCL.replace(" 1000000 ", " 1e+06 "),
    "rccl's further columns": NCCL.replace("20.00  0", "20.00  0  RING  LL  4"),
    "timestamps": NCCL.replace("20.00  0", "20.00  0  2025-01-02 03:04:05"),
}


@pytest.mark.parametrize("form", FORMS)
def test_nccl_tests_as_it_reaches_a_file(collbench, form):
    run = load(collbench, FORMS[form]).expect(0)
    assert times(run) == READING
    assert (run.report["verdict"], run.report["world_size"]) == ("pass", 2)
    assert run.results[0]["busbw_gb_s"] == 40
    assert "dropped 2 rows of size 0" in run.out


def test_the_first_generation_has_milliseconds_and_names_no_collective(collbench):
    log = f"{DEVICES}# bytes N type time algbw busbw res time algbw busbw res\n"
    log += " 8000000 1000000 float 0.100 40.00 40.00 0e+00 0.200 20.00 20.00 0e+00\n" + FOOTER
    assert "give --collective" in load(collbench, log).expect(2).err
    assert "does not fit" in load(collbench, log, "--collective all_reduce").expect(2).err
    assert times(load(collbench, log, "--collective all_gather").expect(0)) == READING


def test_verdicts_follow_the_log(collbench):
    wrong = NCCL.replace("20.00  0", "20.00  3.55843e+07")
    assert [each["status"] for each in load(collbench, wrong).expect(3).results] == [
        "pass",
        "wrong",
    ]
    load(collbench, NCCL.replace(": 0 OK", ": 1 FAILED")).expect(3)
    unchecked = TOP + ROW.replace("  0", "  N/A") + FOOTER
    assert load(collbench, unchecked).expect(0).report["verdict"] == "unchecked"
    load(collbench, TOP + ROW + "beta: Test NCCL failure common.cu:1 'x'\n").expect(1)
    load(collbench, OSU.replace("Pass\n", "Fail\n", 1), "--ranks 2").expect(3)


def test_several_runs_are_several_launches(collbench):
    load(collbench, NCCL + NCCL.replace("100.00", "101.00")).expect(0)
    second = json.loads((collbench.folder / "report-2.json").read_text())
    assert second["results"][0]["time_us"]["median"] == 101
    assert len(load(collbench, NCCL + NCCL.replace("all_gather", "alltoall")).results) == 4


def test_a_stream_gets_several_launches_as_one_table(collbench):
    lines = load(collbench, NCCL + NCCL, "--csv -").expect(0).out.splitlines()
    assert [line.split(",")[0] for line in lines] == ["id", *READING, *READING]


def test_nccl_tests_json(collbench):
    timing = {"time": 100.0, "alg_bw": 80.0, "bus_bw": 40.0, "nwrong": 0.0}
    row = {"size": 8000000, "count": 1000000, "type": "float", "redop": "none", "root": "    -1"}
    row |= {"out_of_place": timing, "in_place": timing | {"time": 200.0, "bus_bw": 20.0}}
    config = {"nthreads": 1, "ngpus": 2, "iterations": 20, "devices": [{"hostname": "a"}]}
    document = {"version": 1, "args": ["/x/all_gather_perf_mpi"], "nccl_version": 22809}
    document |= {"config": config, "results": [row], "out_of_bounds": {"count": 0}}
    run = load(collbench, json.dumps(document)).expect(0)
    assert (times(run), run.report["transport"]["version"]) == (READING, "NCCL 2.28.9")


def test_osu_sizes_are_for_each_rank(collbench):
    assert "give --ranks" in load(collbench, OSU).expect(2).err
    assert times(load(collbench, OSU, "--ranks 4").expect(0)) == {
        "all_gather/int8/none/4096/out": 5.25,
        "all_gather/int8/none/8192/out": 7.5,
    }


def test_imb_tables_on_fewer_ranks_are_groups(collbench):
    run = load(collbench, IMB).expect(0)
    assert times(run) == {
        "all_to_all/uint8/none/128/out/groups=0,2;1,3": 2,
        "all_reduce/float32/sum/64/out/groups=0,1": 5,
    }
    assert (run.report["world_size"], len(run.report["warnings"])) == (4, 4)


BAD = {
    "is empty": "\n \n",
    "neither a collbench report": "hello\n",
    "is cut short": TOP + ROW[:40],
    "does not end with": IMB[:-40],
    "has a row that is cut short": OSU[:-20],
    "has no rows": TOP + "beta: Test NCCL failure common.cu:1 'x'\n",
    "mixed output": TOP + TOP + ROW + ROW + FOOTER + FOOTER,
    "log is cut short": '{"schema": "collbench.report/1", "results": [',
    "needs a newer collbench": '{"schema": "collbench.report/2"}',
    "is not a collbench report": '{"a": 1}',
    "nested over 32": '{"a":' + "[" * 100_000,
    "'verdict' cannot be this array": '{"schema": "collbench.report/1", "verdict": []}',
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_files_are_named_with_the_cause(collbench, cause):
    run = load(collbench, BAD[cause], "--ranks 2").expect(2)
    assert run.err.startswith("collbench: log") and cause in run.err
    assert run.report is None


def test_a_log_is_a_baseline(collbench):
    (collbench.folder / "old").write_text(NCCL)
    (collbench.folder / "new").write_text(NCCL.replace("200.00  40.00  20.00", "400 20 10"))
    run = collbench("compare old new", None, None).expect(5)
    assert "8000000/in is 100% slower" in run.report["summary"]


def test_osu_among_a_launchers_messages(collbench):
    chatty = OSU.replace("2048", "# note\n1 more process has sent help message\n2048")
    assert len(load(collbench, chatty, "--ranks 2").expect(0).results) == 2
    load(collbench, OSU + "mpirun noticed that rank 1 exited on signal 11\n", "--ranks 2").expect(1)
