"""The drop-in for nccl-tests, read by the rules that wrappers of nccl-tests follow."""

import json
import os
import re
import subprocess

import pytest
from harness import BUILD, needs_mpi, needs_nccl

SWEEP = "all_reduce -b 1K -e 4K -f 4 -g 2 -n 3"


@pytest.fixture
def perf(collbench):
    def run(line, via="plain-perf", ranks=None, **env):
        return collbench(f"nccl-tests {line}", via, ranks, env)

    return run


def rows(text):
    return [line.split() for line in text.splitlines() if re.match(r"\s+\d", line)]


def line_with(text, phrase):
    return next(line for line in text.splitlines() if phrase in line)


def by_header_from_the_right(text):
    table = text[text.rindex("out-of-place") : text.rindex("Out of bounds values")]
    names = next(line for line in table.splitlines() if "time" in line and "busbw" in line).split()
    return float(rows(table)[-1][-1 - names[::-1].index("busbw")])


def by_strict_pattern(text):
    half = r"\s+[\d.]+\s+[\d.]+\s+([\d.]+)\s+(?:\d+|N/A)"
    pattern = r"\s*\d+\s+\d+\s+(?:float|double|int|half)\s+(?:sum|prod|max|min|none)\s+-?\d+"
    return float(re.findall(pattern + 2 * half + "$", text, re.M)[-1][1])


def by_any_long_line(text):
    data = [line.split() for line in text.splitlines() if not line.startswith("#")]
    return float([words for words in data if len(words) > 10][-1][7])


def by_size_and_count(text):
    (row,) = (row for row in rows(text) if row[:2] == ["4096", "1024"])
    return float(row[11])


# Each reads the last row's busbw in place or out of place, or the average.
CONSUMERS = {
    "SuperBench": ("in", by_header_from_the_right),
    "AWS's CSV": ("in", by_strict_pattern),
    "AWS's check": ("in", lambda text: float(rows(text)[-1][-2])),
    "ParallelCluster": ("in", by_size_and_count),
    "the health scanner": (
        "in",
        lambda text: float([r for r in rows(text) if len(r) == 13 and r[2] == "float"][-1][11]),
    ),
    "CloudAI's grades": ("out", by_any_long_line),
    "NVSentinel, AICR": ("out", lambda text: float(rows(text)[-1][7])),
    "Azure": ("mean", lambda text: float(line_with(text, "bandwidth").split()[5])),
    "GCM": ("mean", lambda text: float(re.search(r"[\d.]+", line_with(text, "Avg bus"))[0])),
    "CloudAI's gate": ("mean", lambda text: float(line_with(text, "Avg bus").split()[-1])),
    "the scanner's script": ("mean", lambda text: float(line_with(text, "Avg bus").split(":")[1])),
}


def looks_successful(text):
    before_average = text[: text.find("\n", text.find("bandwidth"))]
    has_footers = "# Out of bounds values" in text and "# Avg bus bandwidth" in text
    return {
        "CloudAI": has_footers and not re.search("Test (NCCL )?failure", text),
        "Azure": has_footers and "FAILED" not in before_average,
    }


def test_wrappers_read_the_right_numbers(collbench):
    line = "nccl-tests all_reduce -b 2K -e 4K -f 2 -g 2 -n 200"
    run = collbench(line, None, None, {"COLLBENCH_TRANSPORT": "local"}).expect(0)
    busbw = [each["bytes"] / each["time_us"]["mean"] / 1000 for each in run.results]
    truth = {"out": busbw[2], "in": busbw[3], "mean": sum(busbw) / 4}
    for name, (which, read) in CONSUMERS.items():
        if which != "mean" or truth["mean"] > 1e-4:
            assert read(run.out) == pytest.approx(truth[which], abs=0.0051), name
    assert all(looks_successful(run.out).values())
    assert set(re.findall(r" on +(\S+)", run.out)) == {os.uname().nodename.split(".")[0]}


@needs_nccl
def test_the_layout(perf):
    lines = perf(SWEEP).expect(0).out.splitlines()
    assert lines[0] == "# nccl-tests version 2.19.6 nccl-headers=22809 nccl-library=22809"
    assert lines[2].startswith("# nThread 1 nGpus 2 minBytes 1024 maxBytes 4096 step: 4(factor) ")
    device = r"#  Rank  1 Group  0 Pid +\d+ on +\S+ device  1 \[0000:01:00\] stand-in GPU"
    assert re.fullmatch(device, lines[6])
    assert lines[8] == "#" + 62 * " " + "out-of-place" + 23 * " " + "in-place" + 10 * " "
    assert lines[9].split()[1:] == "size count type redop root".split() + 2 * [
        *"time algbw busbw #wrong".split()
    ]
    assert lines[11].startswith("        1024           256     float     sum      -1  ")
    assert len(lines[11]) == len(lines[9]) - 1
    assert lines[13] == "# Out of bounds values : 0 OK"


@needs_nccl
@pytest.mark.parametrize("flags", ["", "-c 0", "-G 2", "-m 2 -R 2", "-z 1"])
def test_wrong_data_in_one_timed_call_fails_for_every_wrapper(perf, flags):
    run = perf(f"{SWEEP} {flags}", STANDIN_NCCL_CORRUPTS=4).expect(7)
    assert not any(looks_successful(run.out).values())
    assert rows(run.out)[0][8] == "1"


@needs_nccl
@pytest.mark.parametrize(
    "line,first,last",
    [
        ("all_gather -b 8 -e 200 -f 5 -g 3", "0 0 float none -1", "192 16 float none -1"),
        ("reduce -b 1M -e 2M -r 1 -g 2 -d half -o max", "1048576 524288 half max 1", None),
        ("sendrecv --minbytes=0.5k --maxb 512 -t 2", "512 128 float sum -1", None),
        ("alltoall -b96 -e96 -g2 --stepbytes 0", "96 12 float none -1", None),
        ("all_reduce -b 8 -e 8 -g 2 -o all -d all", "8 8 int8 sum -1", "8 8 f8e5m2 mulsum -1"),
    ],
)
def test_sizes_and_names_are_nccl_tests(perf, line, first, last):
    table = rows(perf(f"{line} -n 1").expect(0).out)
    assert {len(row) for row in table} == {13}
    assert " ".join(table[0][:5]) == first
    assert last in (None, " ".join(table[-1][:5]))
    assert (table[-1][12] == "N/A") == line.startswith(("sendrecv", "alltoall"))


@needs_nccl
@pytest.mark.parametrize(
    "line,env,code,words",
    [
        ("all_reduce -q 1", {}, 6, "unknown option '-q'"),
        ("all_reduce -d flaot", {}, 6, "unknown dtype"),
        ("all_reduce -b 1X", {}, 255, "cannot read"),
        ("all_reduce -D 1", {}, 5, "-D (--device_implementation)"),
        ("hypercube", {}, 5, "hypercube_perf"),
        (SWEEP, {"STANDIN_GPUS": 0}, 2, "Test CUDA failure"),
        (SWEEP, {"STANDIN_NCCL_FAILS_AFTER": 5}, 3, "Test NCCL failure"),
        (SWEEP, {"STANDIN_DRIVER": 11040}, 2, "Test CUDA failure"),
        (SWEEP, {"STANDIN_NCCL_VERSION": 21605}, 3, "Test NCCL failure"),
        (SWEEP, {"STANDIN_EXITS": "init"}, 1, "called exit()"),
        (SWEEP, {"NCCL_TESTS_MIN_BW": 9999}, 7, " FAILED\n#\n"),
        (f"{SWEEP} -d f8e4m3", {"STANDIN_SM": 80}, 5, "compute capability 9.0"),
    ],
)
def test_failures(perf, line, env, code, words):
    run = perf(line, **env).expect(code)
    assert words in run.out + run.err
    assert ("Avg bus bandwidth" in run.out) == (code == 7)


@needs_nccl
def test_the_code_does_not_depend_on_the_words_of_a_message(perf):
    run = perf(f"{SWEEP} --nccl-lib 'CUDA could not be found'", "standin").expect(3)
    assert "Test NCCL failure" in run.out


@needs_nccl
@needs_mpi
def test_every_process_gives_the_code_of_the_library_that_failed(perf):
    perf("all_reduce -b 8 -e 8", "mpirun-nccl", 2, STANDIN_GPUS=0).expect(2)


@needs_nccl
def test_nccls_own_lines_stay_with_the_text_but_not_with_a_report(collbench, perf):
    assert "NCCL INFO" in perf(SWEEP, NCCL_DEBUG="INFO").expect(0).out
    line = f"nccl-tests {SWEEP} --json -"
    run = collbench(line, "plain-perf", None, {"NCCL_DEBUG": "INFO"}, report=False).expect(0)
    assert json.loads(run.out)["results"] and "NCCL INFO" in run.err


@needs_nccl
def test_sizes_that_do_not_fit_are_left_out(perf):
    run = perf("broadcast -b 1M -e 1G -f 1024 -g 2 -n 1", STANDIN_GPU_MIB=64).expect(0)
    assert len(rows(run.out)) == 1 and "does not fit" in run.out


@needs_nccl
@needs_mpi
def test_split_groups_under_mpirun(perf):
    run = perf("all_gather -b 64 -e 64 -n 1", "mpirun-nccl", 4, NCCL_TESTS_SPLIT="MOD 0b10")
    assert re.findall(r"Group +(\d)", run.expect(0).out) == list("0101")
    assert run.results[0]["id"] == "all_gather/float32/none/64/out/groups=0,2;1,3"


@needs_nccl
def test_its_own_json_and_text_import_alike(collbench, perf):
    (collbench.folder / "out.json").write_text("older")
    run = perf(f"{SWEEP} -J out.json", NCCL_X="1", CI_TOKEN="hush").expect(0)
    text = (collbench.folder / "out.json.0").read_text()
    document = json.loads(text)
    assert "hush" not in text and "NCCL_X=1" in document["env"]
    assert document["out_of_bounds"] == {"count": 0, "okay": "true"}
    assert (document["results"][0]["root"], len(document["config"]["devices"])) == ("    -1", 1)
    (collbench.folder / "log").write_text(run.out)
    for name in ("log", "out.json.0"):
        imported = collbench(f"import {name}", None, None).expect(0).results
        assert [each["id"] for each in imported] == [each["id"] for each in run.results]


def test_a_link_never_moves_to_the_cpu_by_itself():
    link = [BUILD / "nccl-tests/all_gather_perf_mpi", *"-b 64 -e 64 -g 2".split()]
    done = subprocess.run(link, env={"CUDA_VISIBLE_DEVICES": ""}, capture_output=True, text=True)
    assert done.returncode == 2 and not rows(done.stdout)
    done = subprocess.run(
        link, env={"COLLBENCH_TRANSPORT": "local"}, capture_output=True, text=True
    )
    assert (done.returncode, rows(done.stdout)[0][:2]) == (0, ["64", "8"])
