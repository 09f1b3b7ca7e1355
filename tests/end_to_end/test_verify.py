import json
import os
import signal
import struct
import time
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import ROOT, TRANSPORTS, needs_mpi, without_xla


@pytest.mark.parametrize("ranks", [1, 3, 4])
@pytest.mark.parametrize("via", without_xla(TRANSPORTS))
def test_the_quick_suite_passes(collbench, via, ranks):
    run = collbench("verify --junit junit.xml", via, ranks).expect(0)
    passed = {result["scenario"] for result in run.results if result["status"] == "pass"}
    assert len(passed) == 27
    ids = [result["id"] for result in run.results]
    assert any(name.startswith("all_reduce/float32/avg/16388/out") for name in ids)
    suite = ElementTree.parse(collbench.folder / "junit.xml").find("testsuite")
    assert [case.get("name") for case in suite] == ids
    assert max(map(len, run.out.splitlines()[:-1])) <= 100


def test_junit_is_red_for_wrong_data_and_for_a_run_that_measured_nothing(collbench):
    collbench("all_reduce --sizes 64 --inject stale --junit j.xml").expect(3)
    failure = ElementTree.parse(collbench.folder / "j.xml").find(".//failure")
    assert "hold the result of call" in failure.get("message")
    collbench("all_reduce --sizes 64 --data overflow --junit j.xml").expect(6)
    assert ElementTree.parse(collbench.folder / "j.xml").find("testsuite").get("errors") == "1"


def test_the_largest_error_is_the_real_one(collbench):
    run = collbench("all_reduce --data random --counts 500 -n 2 -w 0 --dump d.json", ranks=5)
    ranks = json.loads((collbench.folder / "d.json").read_text())["cases"][0]["ranks"]

    def exact(number):
        # A dump has just enough digits to name a float32.
        return Fraction(struct.unpack("f", struct.pack("f", number))[0])

    columns = zip(*(rank["input"] for rank in ranks), ranks[0]["output"], strict=True)
    errors = [abs(sum(map(exact, x)) - exact(y)) / sum(map(abs, x)) for *x, y in columns]
    rounding = run.expect(0).results[0]["rounding"]
    assert rounding["largest_error"] == pytest.approx(max(errors), rel=1e-4)
    assert rounding["bound"] == pytest.approx(4 * 2**-24, rel=0.03)
    assert rounding["repeatable"] is True


@pytest.mark.parametrize("fault", ["precision", "unwritten", "missing_contribution", "stale"])
def test_random_data_catches_faults(collbench, fault):
    run = collbench(f"all_reduce --data random --counts 99 -n 4 -w 0 --inject {fault}", ranks=4)
    assert {error["rank"] for error in run.expect(3).errors} == {0}


def test_repeated_calls_that_differ_are_noted_but_not_wrong(collbench):
    line = "reduce --data random --counts 999 -n 2 -w 0 --inject replicas_differ:rank=0,call=1"
    assert collbench(line, ranks=4).expect(0).results[0]["rounding"]["repeatable"] is False


def test_overflow_wraps(collbench):
    (a, out), (b, _) = collbench.dump("all_reduce -d uint8 --data overflow --counts 64")
    assert out == [(x + y) % 256 for x, y in zip(a, b, strict=True)]
    assert any(x + y > 255 for x, y in zip(a, b, strict=True))


@needs_mpi
def test_it_finds_that_open_mpi_saturates(collbench):
    line = "all_reduce -d uint8 --data overflow --sizes 4K -n 2"
    plain = collbench(line, "mpi", env={"OMPI_MCA_op": "^avx"}).expect(0)
    has_avx = " avx2 " in Path("/proc/cpuinfo").read_text()
    if plain.report["transport"]["version"] != "Open MPI 4.1.4" or not has_avx:
        pytest.skip("needs Open MPI 4.1.4 and AVX")
    assert "saturated" in collbench(line, "mpi").expect(3).errors[0]["message"]
    run = collbench(f"{line} -d uint32 --profile {ROOT}/examples/open-mpi.toml", "mpi").expect(0)
    assert [result["status"] for result in run.results] == ["skipped", "pass"]


@pytest.mark.parametrize("via", TRANSPORTS)
def test_a_soak_ends_with_totals_and_no_results(collbench, via):
    run = collbench("verify --duration 1s", via, 3).expect(0)
    assert run.report["soak"]["cases_measured"] >= 1
    assert run.results == []


def test_the_shortest_soak_draws_until_it_has_measured(collbench):
    (collbench.folder / "p.toml").write_text("[[skip]]\ncases='*/out*'\nreason='no'")
    for seed in range(8):
        collbench(
            f"verify --duration 1us --profile p.toml --seed {seed} --filter '*/in' --filter '*/out'"
        ).expect(0)


def test_a_soak_keeps_its_failures(collbench):
    run = collbench("verify --duration 0.2s --inject bit_flip --filter 'all_gather/*'").expect(3)
    assert run.report["soak"]["cases_wrong"] >= len(run.results) >= 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("via", ["local", pytest.param("mpi", marks=needs_mpi)])
def test_a_soak_stops_cleanly(collbench, via, number):
    process = collbench.start(
        "verify --duration 8h", via, env={"OMPI_MCA_odls_base_sigkill_timeout": 3}
    )
    soak = None
    while not (soak and soak["cases_measured"] > 2):
        assert process.poll() is None
        time.sleep(0.1)
        soak = collbench.report.exists() and json.loads(collbench.report.read_text())["soak"]
    os.killpg(process.pid, number)
    run = collbench.finish(process).expect(128 + number)
    assert run.report["verdict"] == "incomplete"
    assert "INCOMPLETE: " in run.out
    assert run.report["soak"]["cases_measured"] >= soak["cases_measured"]


def test_a_bound_that_could_hide_a_rank_is_no_pass(collbench):
    line = "reduce -d bf16 --counts 999 -n 2 --data random --inject missing_contribution"
    assert "a whole member" in collbench(line, ranks=32).expect(6).results[0]["reason"]
    collbench(line, ranks=15).expect(3)


def test_a_soak_that_skipped_all_its_cases_is_no_pass(collbench):
    (collbench.folder / "p.toml").write_text("[[skip]]\ncases=['gather/*','zzz']\nreason='no'")
    run = collbench("verify --duration 0.2s --profile p.toml --filter 'gather/*'").expect(6)
    assert sum("matches no case" in warning for warning in run.report["warnings"]) == 1


def test_a_profile_excuses_no_more_than_it_says(collbench):
    rules = "[[tolerance]]\nrelative=0.01\n[[expect_failure]]\ncases='*'\nreason='x'\nkind='stale'"
    (collbench.folder / "p.toml").write_text(rules)
    line = "all_reduce --sizes 4K -n 2 --profile p.toml"
    collbench(f"{line} -o max --inject precision").expect(3)
    collbench(f"{line} -o max --inject stale").expect(6)
    assert "gives a tolerance" in collbench(f"{line} --inject precision").expect(0).out
