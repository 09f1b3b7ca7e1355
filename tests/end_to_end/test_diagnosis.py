import shlex
import subprocess

import pytest
from harness import MPI_SETTINGS, TRANSPORTS, needs_mpi

KINDS = {
    "bit": "bit_flip",
    "stale": "stale",
    "swapped": "misplaced",
    "unwritten": "unwritten",
    "precision": "precision",
    "garbage": "unexplained",
}
REDUCTION_KINDS = {
    "dropped": "missing_contribution",
    "doubled": "doubled_contribution",
    "max": "wrong_op",
}


@needs_mpi
@pytest.mark.parametrize(
    "collective,fault",
    [("all_gather", fault) for fault in KINDS]
    + [("all_reduce", f) for f in KINDS | REDUCTION_KINDS],
)
def test_faults_from_outside_are_named(collbench, collective, fault):
    line = f"{collective} --sizes 64K -n 9 -w 0 --seed 1"
    run = collbench.corrupted(line, fault, ranks=4, rank=3, source=1, at=4096, length=4096)
    (error,) = run.expect(3).errors
    assert (error["rank"], error["kind"]) == (3, (KINDS | REDUCTION_KINDS)[fault])
    assert error.get("source_rank") == (1 if fault in ("dropped", "doubled") else None)
    if fault == "dropped":
        assert "elements 4096 to 8191 lack rank 1's contribution" in error["message"]


@pytest.mark.parametrize("ranks", [2, 5])
@pytest.mark.parametrize("via", TRANSPORTS)
def test_selftest(collbench, via, ranks):
    run = collbench("selftest --seed 1", via, ranks).expect(0)
    drills = {result["qualifiers"].get("drill") for result in run.results}
    assert len(drills) == 12 + 2
    assert {result["status"] for result in run.results} == {"pass"}


def test_selftest_fails_if_a_fault_is_missed(collbench):
    (collbench.folder / "lax.toml").write_text("[[tolerance]]\nrelative = 0.01\n")
    run = collbench("selftest --profile lax.toml --filter precision").expect(1)
    assert "not caught" in run.report["summary"]


def test_no_wrong_rank_is_blamed_in_any_type(collbench):
    line = "all_reduce -d all -o sum,avg --counts 1,5,300 -n 2 -w 0 --seed 1"
    for kind in ("missing_contribution", "doubled_contribution", "bit_flip", "unexplained"):
        run = collbench(f"{line} --inject {kind}:rank=1,source=4", ranks=6).expect(3)
        blamed = {error.get("source_rank") for error in run.errors}
        assert blamed == ({4, None} if "contribution" in kind else {None}), kind


def test_many_like_errors_become_a_few_lines(collbench):
    run = collbench("all_gather --counts 9 -n 50 --inject stale:rank=5", ranks=32).expect(3)
    assert len(run.out.splitlines()) < 16
    assert run.report["inject"] == "stale:rank=5"


def test_a_failure_prints_the_command_that_repeats_it(collbench):
    run = collbench("verify --inject unwritten:rank=1", ranks=4).expect(3)
    failures = {r["scenario"]: r for r in run.results if r["status"] == "wrong"}
    assert len(failures) > 20
    for failure in failures.values():
        assert failure["repeat"] in run.out
        command = [*shlex.split(failure["repeat"]), "--filter", failure["id"]]
        again = subprocess.run(command, env=MPI_SETTINGS, capture_output=True, text=True)
        assert again.returncode == 3, failure["repeat"] + again.stderr
        assert failure["errors"][0]["message"] in " ".join(again.stdout.split())
