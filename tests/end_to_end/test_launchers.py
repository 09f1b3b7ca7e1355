"""NCCL ranks that meet over TCP, as under torchrun, srun or Kubernetes."""

import random
import signal
import socket
import time

import pytest
from harness import nccl, needs_nccl

pytestmark = needs_nccl

ENDLESS = "all_reduce --sizes 8 -n 10000000 --timeout 6s"


@pytest.fixture
def port():
    # A socket that is bound but does not listen keeps other programs off the port.
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def start(collbench, port):
    started = []

    def start_rank(line, rank, size=3, **more):
        env = {"RANK": rank, "WORLD_SIZE": size, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
        started.append(collbench.start(line, "plain", env=env | more))
        return started[-1]

    yield start_rank
    for process in started:
        process.kill()
        process.communicate()


def finish(collbench, processes, code):
    return [collbench.finish(process).expect(code) for process in processes]


def test_tasks_that_each_see_only_their_own_gpu(collbench, start):
    line = "all --sizes 96 -n 2 --expect-gpus 3"
    ranks = [start(line, r, STANDIN_GPUS=1, STANDIN_FIRST_GPU=r) for r in (2, 1, 0)]
    report = finish(collbench, ranks, 0)[-1].report
    assert len({rank["gpu_uuid"] for rank in report["environment"]["ranks"]}) == 3
    assert any("--gpus-per-node" in warning for warning in report["warnings"])


def test_a_host_is_not_cleared_while_its_gpus_sit_idle(collbench, start):
    line = "health --sizes 4K -n 2 --budget 10m --tolerance 1000000% --min-busbw 1KB/s"
    ranks = [start(f"{line} --good-hosts good", rank, 2, STANDIN_GPUS=3) for rank in (0, 1)]
    run = finish(collbench, ranks, 6)[0]
    assert "1 GPU on " in run.report["summary"] and "sat idle" in run.report["summary"]
    assert (run.suspects, (collbench.folder / "good").read_text()) == ([], "")
    ranks = [start(f"{line} --good-hosts good", rank, 2, STANDIN_GPUS=2) for rank in (0, 1)]
    assert not any("NVLink" in each for each in finish(collbench, ranks, 0)[0].report["warnings"])
    assert (collbench.folder / "good").read_text() != ""


def test_a_rank_that_stops_while_all_connect_is_named_in_time(collbench, start):
    first, second = (start("barrier --timeout 4s --init-timeout 1h", rank) for rank in (0, 1))
    start("barrier --timeout 4s --init-timeout 1h", 2, STANDIN_STOPS="init")
    assert finish(collbench, [first, second], 4)[0].suspects == [("rank", [2])]


def test_all_give_a_slow_start_the_same_code(collbench, start):
    slow = {"STANDIN_SLOW": "open", "STANDIN_SLOW_MS": 10**7}
    line = "barrier --init-timeout 2s"
    first = finish(collbench, [start(line, 0), start(line, 1), start(line, 2, **slow)], 1)[0]
    assert "raise --init-timeout" in first.report["summary"] and first.suspects == []


def test_a_wait_for_other_ranks_that_was_suspended_has_not_run_out(collbench, start, port):
    first = start("barrier -n 1 --timeout 5s", 0, 2)
    connect(port).close()
    first.send_signal(signal.SIGSTOP)
    time.sleep(5.5)
    first.send_signal(signal.SIGCONT)
    finish(collbench, [start("barrier -n 1", 1, 2), first], 0)


def test_under_torchrun_its_own_port_is_left_alone(collbench, start):
    with socket.create_server(("127.0.0.1", 0)) as store:
        env = {"TORCHELASTIC_RUN_ID": "x", "MASTER_PORT": store.getsockname()[1]}
        ranks = [start("barrier -n 1 -g 2", rank, 2, **env) for rank in (0, 1)]
        assert finish(collbench, ranks, 0)[0].report["world_size"] == 4


def test_srun_needs_no_mpi(collbench, port):
    env = {"SLURM_STEP_NUM_TASKS": 2, "SLURM_STEP_TASKS_PER_NODE": 2, "SLURM_JOB_ID": port}
    ranks = [collbench.start("barrier", "plain", env=env | {"SLURM_PROCID": r}) for r in (0, 1)]
    assert finish(collbench, ranks, 0)[0].report["environment"]["launcher"] == "srun"


@pytest.mark.parametrize(
    "line,env,words",
    [
        ("", {"STANDIN_GPUS": 1}, "hold the same GPU"),
        ("--expect-hosts 2", {}, "are on 1 host"),
        ("--expect-gpus 3", {}, "has 2 GPUs in use"),
    ],
)
def test_classic_mistakes(collbench, start, line, env, words):
    ranks = [start(f"barrier {line}", rank, 2, **env) for rank in (0, 1)]
    assert words in finish(collbench, ranks, 1)[0].report["summary"]


def test_library_versions_must_agree(collbench, start):
    other = start("barrier", 1, 2)
    first = start(f"barrier --nccl-lib {nccl('old')}", 0, 2)
    summary = finish(collbench, [first, other], 1)[0].report["summary"]
    assert "disagree on the library's version" in summary


def test_half_a_launch_is_refused(collbench):
    assert "RANK is not set" in collbench("barrier", "plain", env={"WORLD_SIZE": 2}).expect(2).err
    run = collbench("barrier", "plain", env={"WORLD_SIZE": 2, "RANK": 1}).expect(2)
    assert "set MASTER_ADDR" in run.err
    for env in ({"RANK": 1}, {"RANK": 1, "WORLD_SIZE": 1}, {"RANK": 0, "WORLD_SIZE": 2}):
        collbench("barrier -n 1").expect(0)
        run = collbench.finish(collbench.start("barrier", "plain", env=env)).expect(2)
        assert run.report["verdict"] == "error"


def test_a_rank_that_never_starts(collbench, start):
    ranks = [start("barrier --timeout 5s", rank) for rank in (0, 2)]
    assert finish(collbench, ranks, 4)[0].report["suspects"][0]["ranks"] == [1]


def test_with_no_rank_0_an_older_pass_is_still_replaced(collbench, start):
    collbench("barrier -n 1").expect(0)
    (run,) = finish(collbench, [start("barrier --timeout 1s", 1)], 4)
    assert run.report["suspects"][0]["ranks"] == [0]


@pytest.mark.parametrize(
    "victim,number,code,verdict",
    [
        (2, signal.SIGKILL, 4, "timeout"),
        (2, signal.SIGSTOP, 4, "timeout"),
        (2, signal.SIGTERM, 143, "incomplete"),
        (0, signal.SIGKILL, 4, "incomplete"),
    ],
)
def test_all_end_alike_when_one_is_struck(collbench, start, victim, number, code, verdict):
    ranks = [start(ENDLESS, rank) for rank in range(3)]
    ranks[0].stdout.readline()
    ranks.pop(victim).send_signal(number)
    first = finish(collbench, ranks, code)[0]
    assert first.report["verdict"] == verdict
    assert f"rank {victim} on " in first.report["summary"] + first.err


def test_a_stopped_rank_0_that_wakes_to_a_signal_records_the_hang(collbench, start):
    first, *others = [start(ENDLESS, rank) for rank in range(3)]
    first.stdout.readline()
    first.send_signal(signal.SIGSTOP)
    finish(collbench, others, 4)
    first.send_signal(signal.SIGTERM)
    first.send_signal(signal.SIGCONT)
    report = collbench.finish(first).expect(4).report
    assert (report["verdict"], report["suspects"][0]["ranks"]) == ("timeout", [0])


def connect(port):
    while True:
        try:
            return socket.create_connection(("127.0.0.1", port))
        except ConnectionRefusedError:
            time.sleep(0.05)


def test_strangers_and_garbage_do_not_stop_a_job(collbench, start, port):
    first = start("barrier -n 1", 0, 2, COLLBENCH_TOKEN="ours")
    noise = random.Random(1)
    silent = [connect(port) for _ in range(400)]
    for junk in (b"GET / HTTP/1.1\r\n\r\n", b"\xff" * 9, b"\x20\0\0\0" + noise.randbytes(32)):
        with connect(port) as stranger:
            stranger.sendall(junk)
    (run,) = finish(collbench, [start("barrier -n 1", 1, 2, COLLBENCH_TOKEN="theirs")], 2)
    assert "COLLBENCH_TOKEN" in run.err
    (run,) = finish(collbench, [start("barrier -n 1", 1, 3, COLLBENCH_TOKEN="ours")], 2)
    assert "WORLD_SIZE" in run.err
    finish(collbench, [start("barrier -n 1", 1, 2, COLLBENCH_TOKEN="ours"), first], 0)
    assert "ours" not in collbench.report.read_text()
    for stranger in silent:
        stranger.close()


def test_on_one_host_it_listens_only_on_loopback(start, port):
    start("barrier", 0, 2, MASTER_ADDR="elsewhere.invalid", LOCAL_WORLD_SIZE=2)
    connect(port).close()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", port))
