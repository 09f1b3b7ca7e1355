"""Other tools' output. The logs here are made up, in the forms that those tools print."""

import json
import os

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
FILE_TIME = "1970-01-01T00:00:00Z"


def load(collbench, text, options=""):
    (collbench.folder / "log").write_bytes(text if isinstance(text, bytes) else text.encode())
    os.utime(collbench.folder / "log", (0, 0))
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
    document |= {"version": 4, "tuning": [{}], "start_time": "2025-03-07 21:04:05"}
    run = load(collbench, json.dumps(document)).expect(0)
    assert (times(run), run.report["started"], run.report["warnings"]) == (READING, MOMENT, [])
    for key in ("average_bus_bandwidth", "average_bus_bandwidith"):
        load(collbench, json.dumps(document | {key: {"okay": "false"}})).expect(5)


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
    assert (run.report["world_size"], len(run.report["warnings"])) == (4, 5)


REPORT = '{"schema": "collbench.report/1", "verdict": "pass", "world_size": %s}'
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
    "'world_size': 4294967298 is not a whole number in range": REPORT % "4294967298",
    "'world_size': 2.5 is not a whole number": REPORT % "2.5",
    "'world_size': 1e+43 is not a whole number": REPORT % "1e43",
    "-1 is not a whole number": '{"nccl_version": 22809, "config": {"iterations": -1}}',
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


def launches(collbench):
    """The reports of the last import, in order."""
    further = sorted(collbench.folder.glob("report-*.json"))
    return [json.loads(path.read_text()) for path in [collbench.report, *further]]


def medians(report):
    return [result["time_us"]["median"] for result in report["results"]]


MOMENT = "2025-03-07T21:04:05Z"
# Each prefix, and whether it gives that moment.
PREFIXES = {
    "Fri Mar  7 21:04:05 2025<stdout>:": True,
    "Fri Mar  7 21:04:05 2025[1,0]<stdout>:": True,
    "[Fri Mar  7 21:04:05 2025][prterun-a-7@1,0]<stdout>: ": True,
    "[2025-03-07T21:04:05.250Z] 0: ": True,
    "2025-03-07T21:04:05.250000Z 01O ": True,
    "[pod/a-1/main] 2025-03-07T16:04:05.123456789-05:00 [default0]:": True,
    "2025-03-07T22:04:05+01:00 beta job[77]: ": True,
    "bench\tRun it\t2025-03-07T21:04:05.1234567Z ": True,
    "2025-03-07 21:04:05,250 - INFO - ": True,
    "Mar  7 21:04:05 beta job[77]: ": False,
    "21:04:05  ": False,
    "7alpha.example.org: [0] ": False,
    "launcher-1  | ": False,
    "(worker, rank=0, pid=41) ": False,
    "#12 0.250 ": False,
    "night.log:": False,
    "> ": False,
}


@pytest.mark.parametrize("prefix", PREFIXES)
def test_prefixes_on_every_tool(collbench, prefix):
    load(collbench, each_line(prefix, NCCL + OSU + IMB), "--ranks 2").expect(0)
    reports = launches(collbench)
    assert [medians(each) for each in reports] == [[100, 200], [5.25, 7.5], [2, 5]]
    assert {each["started"] for each in reports} == {MOMENT if PREFIXES[prefix] else FILE_TIME}


GITLAB = "2025-03-07T21:04:05.250000Z 01O"
CTIME = "Fri Mar  7 21:04:05 2025[1,0]<stdout>:"
IN_PIECES = {
    "mpirun": each_line(CTIME, OSU).replace("  5.25", f"{CTIME}  5.25"),
    "mpiexec": each_line("[0] ", OSU).replace("5.25", "5.25[0] "),
    "gitlab": each_line(f"{GITLAB} ", OSU).replace("5.25", f"5.\n{GITLAB}+25"),
    "numbered": "".join(f"{n:6}\t{line}" for n, line in enumerate(OSU.splitlines(True))),
}


@pytest.mark.parametrize("form", IN_PIECES)
def test_prefixes_in_mid_row_and_ones_that_change(collbench, form):
    assert medians(load(collbench, IN_PIECES[form], "--ranks 2").expect(0).report) == [5.25, 7.5]


def test_hosts_own_runs_are_kept_apart(collbench):
    a, b = each_line("a: ", NCCL), each_line("b: ", NCCL.replace("100.00", "101.00"))
    mixed = "".join(x + y for x, y in zip(a.splitlines(True), b.splitlines(True), strict=True))
    load(collbench, mixed + "a: Segmentation fault\n").expect(1)
    assert [(each["verdict"], medians(each)) for each in launches(collbench)] == [
        ("error", [100, 200]),
        ("pass", [101, 200]),
    ]


def test_a_scripts_numbers_are_not_rows(collbench):
    barrier = "# OSU MPI Barrier Latency Test v7.3\n# Avg Latency(us)\nload: 0.75\n  3.50\n0\n"
    assert medians(load(collbench, barrier, "--ranks 2").expect(0).report) == [3.5]


DATED = {
    "date": "Fri Mar  7 22:04:05 CET 2025\n" + NCCL,
    "-S 1": NCCL.replace("20.00  0", "20.00  0  2025-03-07 21:04:05"),
    "IMB": IMB.replace("part\n", "part\n# Date                  : Fri Mar  7 21:04:05 2025\n"),
}


@pytest.mark.parametrize("form", DATED)
def test_a_logs_own_date(collbench, form):
    assert load(collbench, DATED[form]).expect(0).report["started"] == MOMENT


def test_a_time_and_a_row_make_no_date(collbench):
    log = each_line("21:04:05 ", OSU.replace("  Pass", "").replace("Validation", "") * 2)
    load(collbench, log.replace("7.50", "7.12").replace("    ", " "), "--ranks 2").expect(0)
    assert [each["started"] for each in launches(collbench)] == [FILE_TIME] * 2


FAILURES = [
    "beta: Test CUDA failure common.cu:9 'out of memory'",
    "prterun noticed that process rank 1 with PID 42 on node beta exited on signal 9 (Killed).",
    "[beta:00042] *** An error occurred in MPI_Allgather",
    "Abort(15) on node 1 (rank 1 in comm 0): Fatal error in PMPI_Allgather: Other MPI error",
    "slurmstepd: error: *** STEP 5.0 ON beta CANCELLED AT 2025-03-07T21:04:05 ***",
    "srun: error: beta: task 1: Out Of Memory",
    "job.sh: line 4:    42 Killed                  mpirun -n 2 ./bench",
    "job.sh: line 4: ./alltoall_perf: No such file or directory",
    "[beta:00042] *** MPI_ERRORS_ARE_FATAL (processes in this communicator will now abort,",
    "# beta: Test NCCL failure common.cu:9 'internal error'",
    "beta:42:42 [0] NCCL INFO Chan[beta:00042] *** Process received signal ***",
    "bench: util.c:9: main: Assertion `size > 0' failed.",
    "make: *** [Makefile:9: bench] Error 139",
    "timeout: sending signal TERM to command 'mpirun'",
    "##[error]Process completed with exit code 137.",
]
HARMLESS = """beta:42:42 [0] misc/ibvwrap.cc:9 NCCL WARN Call failed: Bus error
srun: error: ioctl(TIOCGWINSZ): Inappropriate ioctl for device
slurmstepd: error: couldn't chdir to `/x': No such file or directory: going to /tmp instead
+ grep -c Segmentation fault log
if grep -q "Test NCCL failure" log; then
# Benchmarking Allreduce
# Benchmarking the new cables
# OSU comes next
# Using devices 0 and 1
launcher-1 exited with code 0
1: Test timeout computed to be: 1500
oom_kill 0
HEAD is now at 1a2b3c Mend a Segmentation fault
"""


@pytest.mark.parametrize("message", FAILURES)
def test_a_failure_before_or_after_a_whole_run(collbench, message):
    for log in (f"{message}\n{NCCL}", f"{OSU}{message}\n", each_line("0: ", f"{IMB}{message}\n")):
        run = load(collbench, log, "--ranks 2").expect(1)
        assert message in run.report["summary"] and len(run.results) == 2


def test_messages_that_are_no_failure(collbench):
    run = load(collbench, HARMLESS + NCCL + HARMLESS).expect(0)
    assert (run.report["verdict"], times(run)) == ("pass", READING)


@pytest.mark.parametrize("start", [TOP, START, OSU.split("1024")[0], IMB.splitlines(True)[0]])
def test_a_run_that_dies_with_no_word_fails_its_neighbours(collbench, start):
    load(collbench, NCCL + start + NCCL, "--ranks 2").expect(1)
    assert [(each["verdict"], medians(each)) for each in launches(collbench)] == [
        ("error", [100, 200])
    ] * 2


def test_no_part_of_a_run_passes(collbench):
    for end in range(TOP.index("# size"), NCCL.index("OK") + 2, 23):
        load(collbench, NCCL + NCCL[:end]).expect(2)


def test_the_footers_limit_on_bandwidth(collbench):
    load(collbench, NCCL.replace(": 30", ": 30 OK")).expect(0)
    slow = NCCL.replace(": 30", ": 30 FAILED") + " .. beta pid 42: Test failure common.cu:9\n"
    slow += "srun: error: beta: task 1: Exited with exit code 7\n"
    assert times(load(collbench, slow).expect(5)) == READING
    load(collbench, slow + FAILURES[0]).expect(1)


def test_a_message_in_mid_row_is_not_a_wrong_value(collbench):
    log = TOP + ROW.split("  200")[0] + "[beta:00042] *** Process received signal ***\n"
    assert medians(load(collbench, log).expect(1).report) == [100]


IMB_TOP = "#    Intel(R) MPI Benchmarks 2021.7, MPI-1 part\n"
IMB_COLUMNS = "#bytes #repetitions t_min[usec] t_max[usec] t_avg[usec]"
IMB_END = "# All processes entering MPI_Finalize\n"


def imb_table(name, time):
    return f"# Benchmarking {name}\n# #processes = 2\n {IMB_COLUMNS}\n 64 10 1.00 9.00 {time}\n"


@pytest.mark.parametrize("end", [IMB_END, "application called MPI_Abort(MPI_COMM_WORLD, 16)\n", ""])
def test_imb_wrong_data_with_no_defects_in_its_row(collbench, end):
    log = f"{IMB_TOP}# Benchmarking Bcast\n# #processes = 2\n{IMB_COLUMNS} defects\n"
    log += "32 10 1.00 3.00 2.00 0.00\n1: Error Bcast,size = 64,sample #0\n"
    log += f"Process 1: Got invalid buffer:\npos: 0\n64 10 2.00 4.00 3.00 0.00\n{end}"
    run = load(collbench, log).expect(3)
    assert [each["status"] for each in run.results] == ["pass", "wrong"]
    assert ["has no date" in warning for warning in run.report["warnings"]] == [True]


def test_imb_groups_with_rows_of_their_own(collbench):
    log = f"{IMB_TOP}# Benchmarking Multi-Bcast\n# ( 2 groups of 2 processes each running )\n"
    log += f"# Group 0: 0 2\n# Group 1: 1 3\nGroup {IMB_COLUMNS}\n"
    log += "0 1000 10 1.00 3.00 2.00\n1 1000 10 7.00 9.00 8.00\n"
    log += f"0 2000 10 4.00 6.00 5.00\n1 2000 10 2.00 4.00 3.00\n{IMB_END}"
    run = load(collbench, log).expect(0)
    assert (medians(run.report), run.results[0]["busbw_gb_s"]) == ([8, 5], 0.125)
    assert [(each["ranks"], each["time_us"]["median"]) for each in run.results[0]["groups"]] == [
        ([0, 2], 2),
        ([1, 3], 8),
    ]


def test_imb_on_gpus_with_both_calls_for_reduce_scatter(collbench):
    tables = imb_table("Reduce_scatter", "2.00") + imb_table("Reduce_scatter_block", "3.00")
    run = load(collbench, IMB_TOP.replace("part", "part (GPU)") + tables + IMB_END).expect(0)
    assert run.report["device"] == "gpu"
    assert times(run) == {
        "reduce_scatter/float32/sum/128/out": 2,
        "reduce_scatter/float32/sum/128/out/call=block": 3,
    }


OTHER_ROW = ROW.replace("100.00", "101.00")
EXCERPTS = {
    "two headings": (f"Before:\n{HEADING}{ROW}After:\n{HEADING}{OTHER_ROW}{FOOTER}", [100, 101]),
    "one heading": (HEADING + ROW + ROW + OTHER_ROW + FOOTER, [100]),
    "rows alone": (ROW + OTHER_ROW, [100, 101]),
    "rows of 2019": ("8000000 1000000 float 100.0 80.00 40.00 0e+00 200 40 20 0e+00\n", [100]),
    "osu": (OSU + OSU.split("CHAR.\n")[1].replace("5.25", "6.25"), [5.25, 6.25]),
    "osu with no title": (OSU.split("CHAR.\n")[1], [5.25]),
    "imb": (imb_table("Bcast", "2.00") + imb_table("Bcast", "3.00") + IMB_END, [2, 3]),
}


@pytest.mark.parametrize("form", EXCERPTS)
def test_tables_that_were_cut_out_of_their_runs(collbench, form):
    log, expected = EXCERPTS[form]
    load(collbench, log, "--collective all_gather --ranks 2").expect(0)
    assert [medians(each)[0] for each in launches(collbench)] == expected


def test_an_imb_heading_with_no_title_keeps_the_ranks(collbench):
    table = imb_table("Allgather", "2.00")
    again = table.split("= 2\n")[1].replace("2.00", "3.00")
    load(collbench, table + again + IMB_END).expect(0)
    found = [(each["world_size"], medians(each)) for each in launches(collbench)]
    assert found == [(2, [2]), (2, [3])]


def test_rows_alone_are_judged_by_what_they_show(collbench):
    hints = "--collective all_gather --ranks 2"
    assert "give --collective and --ranks" in load(collbench, ROW).expect(2).err
    run = load(collbench, ROW, hints).expect(0)
    assert run.report["verdict"] == "pass" and "no footer" in run.report["warnings"][0]
    load(collbench, ROW.replace("20.00  0", "20.00  7"), hints).expect(3)
    load(collbench, NCCL + ROW.replace("20.00  0", "20.00  7")).expect(3)
    assert "cut short" in load(collbench, ROW + ROW[:-12].replace("8", "4"), hints).expect(2).err
    deviation = ROW.replace("20.00  0", "20.00  3e-01")
    assert load(collbench, deviation, hints).expect(0).report["verdict"] == "unchecked"


def test_a_paste_with_no_hashes_and_no_wide_gaps(collbench):
    lines = (NCCL + OSU + IMB).replace("#", "").splitlines()
    load(collbench, "\n".join(" ".join(line.split()) for line in lines), "--ranks 2").expect(0)
    assert [medians(each) for each in launches(collbench)] == [[100, 200], [5.25, 7.5], [2, 5]]


@pytest.mark.parametrize("gap", ["...\n", "# [...]\n", "[…]\n", "#  Rank 3 on beta device 1\n"])
def test_a_shortened_list_of_ranks_is_no_count(collbench, gap):
    log = NCCL.replace(HEADING, gap + HEADING).replace("40.00  0", "60.00  0")
    log = log.replace("20.00  0", "30.00  0")
    assert "give --ranks" in load(collbench, log).expect(2).err
    assert "too few" in load(collbench, log, "--ranks 1").expect(2).err
    run = load(collbench, log, "--ranks 4").expect(0)
    assert (run.report["world_size"], run.results[0]["busbw_gb_s"]) == (4, 60)


@pytest.mark.parametrize("line", ["RCCL version : 2.20.5-HEAD:1a", "RCCL version 2.20.5+hip6.1"])
def test_rccl_tests(collbench, line):
    log = NCCL.replace(" NVIDIA X", "").replace(HEADING, f"{line}\n{HEADING}")
    run = load(collbench, log).expect(0)
    assert (times(run), run.report["transport"]["version"]) == (READING, "RCCL 2.20.5")


def test_rccl_tests_in_place_alone(collbench):
    log = TOP.replace(
        HEADING, "#   in-place\n# size count type redop root time algbw busbw #wrong\n"
    )
    run = load(collbench, log + ROW.split("  200")[0] + "\n" + FOOTER).expect(0)
    assert times(run) == {"all_gather/float32/none/8000000/in": 100}


def test_rccl_tests_json(collbench):
    out = {"name": "AllGather", "ranks": 1, "gpusPerRank": 2, "size": 8000000, "type": "float"}
    out |= {"redop": "none", "inPlace": 0, "time": 100.0, "busBw": 40.0, "wrong": "0"}
    records = [out, out | {"inPlace": 1, "time": 200.0, "busBw": 20.0, "wrong": "N/A"}]
    lines = "".join(json.dumps(record) + "\n" for record in records)
    for text in (lines, json.dumps(records, indent=2)):
        run = load(collbench, text).expect(0)
        assert (times(run), run.report["world_size"]) == (READING, 2)
        assert [each["status"] for each in run.results] == ["pass", "unchecked"]
        assert "is cut short" in load(collbench, text[:-9]).expect(2).err
    load(collbench, lines + lines.replace('"0"', '"12"')).expect(3)
    assert [each["verdict"] for each in launches(collbench)] == ["pass", "wrong"]


OSU_TITLES = {
    "MPI-SYCL Allgather": ("mpi", "sycl", ""),
    "MPI-ROCM Allgather": ("mpi", "cuda", ""),
    "MPI-MANAGED Non-Blocking Allgather": ("mpi", "managed", "/overlap=compute"),
    "RCCL-ROCM Allgather": ("nccl", "cuda", ""),
    "MPI Allgather Persistent": ("mpi", "cpu", "/persistent=yes"),
}


@pytest.mark.parametrize("title", OSU_TITLES)
def test_what_an_osu_title_says(collbench, title):
    transport, device, qualifier = OSU_TITLES[title]
    log = OSU.replace("MPI Allgather", title)
    log = log.replace("Avg Latency", "Overall") if "Non-" in title else log
    run = load(collbench, log, "--ranks 2").expect(0)
    assert (run.report["transport"]["name"], run.report["device"]) == (transport, device)
    assert times(run)[f"all_gather/int8/none/2048/out{qualifier}"] == 5.25


def test_osu_derived_datatypes_and_a_heading_with_no_hash(collbench):
    log = OSU.replace("Validation", "Transmit Size").replace("Pass", "100")
    log += "# OSU MPI Non-blocking Barrier Latency Test\n  Overall(us)  Compute(us)\n  9.00  4.00\n"
    assert times(load(collbench, log, "--ranks 2").expect(0)) == {
        "all_gather/int8/none/200/out/derived_extent=1024": 5.25,
        "all_gather/int8/none/200/out/derived_extent=2048": 7.5,
        "barrier/none/none/0/none/overlap=compute": 9,
    }


def test_an_older_import_does_not_outlive_a_newer(collbench):
    def again(text):
        (collbench.folder / "log").write_text(text)
        return collbench("import log --json a.json --csv a.csv", None, None, report=False)

    again(NCCL + NCCL).expect(0)
    assert "a-2.json" in again(NCCL).expect(0).out
    assert "a-2.csv" in again(FAILURES[0]).expect(2).out
    assert list(collbench.folder.glob("a.*")) == []
