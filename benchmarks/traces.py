"""How fast traces are read, and whether a replay is true to the PyTorch job that it came from."""

import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from launches import output_of
from made_up_traces import WAYS, call_line, event, init_line, nccl_events, record_args
from programs import COLLBENCH

GIGABYTE = int(os.environ.get("TRACE_BYTES", 10**9))
EIGHT = list(range(8))
TORCH_RANKS, TORCH_STEPS, TORCH_CALLS_A_STEP = 4, 3, 15


def one_ranks_log() -> Iterator[str]:
    yield init_line(0, EIGHT)
    step = "".join(call_line(0, "AllReduce", 1024 * (1 + at % 40), 8) for at in range(1000))
    while True:
        yield step


def experts_log() -> Iterator[str]:
    """Eight ranks' all_to_alls, of which no two are alike."""
    yield "".join(init_line(rank, EIGHT) for rank in EIGHT)
    draws = random.Random(1)
    while True:
        sent = [[draws.randrange(10**6, 2 * 10**6) for _ in EIGHT] for _ in EIGHT]
        yield "".join(
            call_line(
                rank, way, sent[rank][peer] if way == "Send" else sent[peer][rank], 8, 1, peer
            )
            for rank in EIGHT
            for peer in EIGHT
            for way in WAYS
        )


def profile_with(operators_a_call: int) -> Iterator[str]:
    shapes = {"Input Dims": [[4096, 1024], [1024, 1024]], "Input type": ["float", "float"]}
    others = (json.dumps(event("aten::mm", 1.7e12, 2.5, shapes)) + ",\n") * operators_a_call
    yield '{"distributedInfo": {"rank": 0, "world_size": 8}, "traceEvents": [\n'
    for at in range(10**9):
        count = 1024 * (1 + at % 40)
        events = nccl_events(1.7e12 + 10 * at, record_args("allreduce", count, count, EIGHT))
        yield others + json.dumps(events)[1:-1] + ",\n"


def cost_of_reading(pieces: Iterator[str], ending: str, size: int) -> tuple[float, float]:
    """Seconds and MiB."""
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/trace", "w") as file:
            while size > 0:
                size -= file.write(next(pieces))
            file.write(ending)
        command = [COLLBENCH, "replay", "trace", "--save-workload", "workload.toml"]
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit("collbench failed")
        return time.perf_counter() - start, usage.ru_maxrss / 1024


def read_traces(_pairs: int) -> None:
    """Seconds and MiB to read a trace of 1 GB, and its time over that of a tenth as many calls"""
    kinds: dict[str, tuple[Callable[[], Iterator[str]], str]] = {
        "NCCL log, one rank": (one_ranks_log, ""),
        "NCCL log, uneven all_to_all": (experts_log, ""),
        "profile": (lambda: profile_with(50), "{}]}"),
        "profile, only collectives": (lambda: profile_with(0), "{}]}"),
    }
    for name, (pieces, ending) in kinds.items():
        short, _ = cost_of_reading(pieces(), ending, GIGABYTE // 10)
        long, memory = cost_of_reading(pieces(), ending, GIGABYTE)
        print(f"{name:<30}{long:8.2f} s{memory:6.0f} MiB{long / short:6.1f}x", flush=True)


def run_torch_job(folder: Path, *words: str) -> str:
    """What rank 0 printed. The recorder's ring ends up with just the steps that are profiled."""
    command = [os.environ.get("TORCH_PYTHON", "python3"), Path(__file__).with_name("torch_job.py")]
    ring = str(TORCH_STEPS * TORCH_CALLS_A_STEP)
    settings = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "TORCH_FR_BUFFER_SIZE": ring}
    (folder / "store").unlink(missing_ok=True)
    ranks = [
        subprocess.Popen(
            ["timeout", "300", *map(str, command), str(folder), str(rank), *words],
            env=settings,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        for rank in range(TORCH_RANKS)
    ]
    outputs = [rank.communicate() for rank in ranks]
    if any(rank.returncode != 0 for rank in ranks):
        raise SystemExit(f"the job failed; TORCH_PYTHON must have PyTorch\n{outputs[0][1]}")
    return outputs[0][0]


def replayed(trace: Path, *options: str) -> Any:
    steps = [] if trace.name == "profile" else ["--steps", str(TORCH_STEPS)]
    return json.loads(output_of([COLLBENCH, "replay", str(trace), *steps, *options, "--json", "-"]))


def require_the_jobs_calls(trace: Path, step: list[dict[str, Any]]) -> None:
    made: Counter[Any] = Counter()
    for call in step:
        # Gloo's profile does not name an all_reduce's group, so the reader assumes all ranks.
        is_assumed = trace.name == "profile" and call["collective"] == "all_reduce"
        size = TORCH_RANKS if is_assumed else len(call["group"])
        made[call["collective"], call["dtype"], call["bytes"], size] += TORCH_STEPS
    read = {
        (row["collective"], row["dtype"], row["bytes"], len(row["groups"][0]["ranks"])): row[
            "weight"
        ]
        for row in replayed(trace, "--transport", "local", "-n", "1", "-w", "0")["results"]
    }
    if read != dict(made):
        raise SystemExit(f"{trace.name} reads as {read}, but the job made {dict(made)}")
    print(f"{trace.name}: the {made.total()} calls that the job made", flush=True)


def torch_replay(pairs: int) -> None:
    """Microseconds of a PyTorch step replayed on gloo, over its collectives alone in PyTorch"""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        traces = [folder / kind for kind in ("pickle", "json", "profile")]
        for trace in traces:
            trace.mkdir()
        run_torch_job(folder)
        for trace in traces:
            require_the_jobs_calls(trace, json.loads((folder / "calls_0.json").read_text()))
        alone = []
        ours: dict[Path, list[float]] = {traces[0]: [], traces[2]: []}
        for _ in range(pairs):
            alone.append(float(run_torch_job(folder, "alone")))
            for trace, times in ours.items():
                times.append(replayed(trace, "--transport", "gloo")["workload"]["time_us"])
        for trace, times in ours.items():
            ratio = statistics.median(a / b for a, b in zip(times, alone, strict=True))
            medians = f"{statistics.median(times):12.0f} {statistics.median(alone):12.0f}"
            print(f"{trace.name:>10} {medians} {ratio:6.2f}x")
