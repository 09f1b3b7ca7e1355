"""A run that starts its own ranks inside a larger job says so."""

import pytest
from harness import needs_mpi

LINE = "barrier -n 1 --device cpu"
BATCH = {"SLURM_JOB_ID": 7, "SLURM_JOB_NUM_NODES": 4, "SLURM_PROCID": 0}
ONE_TASK = BATCH | {"SLURM_STEP_NUM_TASKS": 1, "SLURM_STEP_ID": 0}


def warnings(run):
    found = [text for text in run.expect(0).report["warnings"] if "not the whole job" in text]
    assert ("COLLBENCH_ALONE=1" in run.out) == bool(found)
    return found


@pytest.mark.parametrize(
    "env,name",
    [
        (BATCH, "SLURM_JOB_NUM_NODES"),
        (BATCH | {"SLURM_JOB_NUM_NODES": 1, "SLURM_NTASKS": 8}, "SLURM_NTASKS"),
        (ONE_TASK | {"SLURM_STEP_ID": 4294967290}, "SLURM_JOB_NUM_NODES"),
        ({"PBS_NUM_NODES": 2}, "PBS_NUM_NODES"),
        ({"PBS_NODEFILE": "nodes"}, "PBS_NODEFILE"),
        ({"LSB_DJOB_NUMPROC": 16}, "LSB_DJOB_NUMPROC"),
        ({"PMIX_RANK": 0}, "PMIX_RANK"),
        (ONE_TASK | {"PMIX_RANK": 1}, "PMIX_RANK"),
        ({"PMI_ID": 2}, "PMI_ID"),
        ({"PALS_RANKID": 3}, "PALS_RANKID"),
        ({"FLUX_TASK_RANK": 0, "FLUX_JOB_SIZE": 4}, "FLUX_TASK_RANK"),
        ({"MV2_COMM_WORLD_RANK": 3, "MV2_COMM_WORLD_SIZE": 4}, "MV2_COMM_WORLD_RANK"),
    ],
)
def test_the_warning_names_its_evidence(collbench, env, name):
    (collbench.folder / "nodes").write_text("n1\nn2\n")
    (warning,) = warnings(collbench(LINE, None, None, env))
    assert warning.startswith(name) and "srun" in warning


@pytest.mark.parametrize(
    "options,env",
    [
        ("--transport local", BATCH),
        ("--ranks 2", BATCH),
        ("", BATCH | {"COLLBENCH_ALONE": 1, "PMIX_RANK": 1}),
        ("", BATCH | {"SLURM_JOB_NUM_NODES": 1, "SLURM_NTASKS": 1}),
        ("", ONE_TASK | {"PMIX_RANK": 0}),
        ("", {"FLUX_TASK_RANK": 0, "FLUX_JOB_SIZE": 1, "PMIX_RANK": 0}),
    ],
)
def test_a_run_that_is_meant_to_be_alone_gets_none(collbench, options, env):
    assert warnings(collbench(f"{LINE} {options}", None, None, env)) == []


def test_insisting_on_ranks_does_not_hide_a_launcher(collbench):
    (warning,) = warnings(collbench(LINE, None, 2, {"PMIX_RANK": 1}))
    assert warning.startswith("PMIX_RANK")


SRUN = {"SLURM_PROCID": 3, "SLURM_STEP_NUM_TASKS": 8}
ONE_OF_OPEN_MPI = {"OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 1}


@pytest.mark.parametrize(
    "lone,larger",
    [
        ({"RANK": 0, "WORLD_SIZE": 1}, SRUN),
        ({"PMI_RANK": 0, "PMI_SIZE": 1}, SRUN),
        (ONE_OF_OPEN_MPI, {"PMI_RANK": 0, "PMI_SIZE": 8}),
        (ONE_OF_OPEN_MPI, {"RANK": 1, "WORLD_SIZE": 8}),
    ],
)
def test_a_count_of_one_does_not_hide_a_larger_job(collbench, lone, larger):
    error = collbench(LINE, None, None, lone | larger).expect(2).err
    assert f"{list(lone)[1]} is 1 but {list(larger)[1]} is '8'" in error
    collbench(LINE, None, None, lone | larger | {"COLLBENCH_ALONE": 1}).expect(0)


@needs_mpi
def test_a_task_that_is_meant_to_be_alone_can_start_one_mpi_rank(collbench):
    run = collbench(LINE, "mpi", 1, SRUN | {"COLLBENCH_ALONE": 1}).expect(0)
    assert run.report["world_size"] == 1


@needs_mpi
def test_an_mpirun_joins_the_job_only_if_the_user_started_it(collbench):
    env = {"PBS_NUM_NODES": 2}
    assert warnings(collbench(LINE, "mpirun", 2, env)) == []
    assert warnings(collbench(LINE, "mpi", None)) == []
    assert len(warnings(collbench(LINE, "mpi", None, env))) == 1


@needs_mpi
@pytest.mark.parametrize("name", ["PMIX_RANK", "PMI_ID"])
def test_no_mpirun_is_started_under_a_launcher_that_cannot_be_joined(collbench, name):
    run = collbench(LINE, "mpi", 2, {name: 1}).expect(1)
    assert run.report["summary"].startswith(f"{name} is '1'")
