"""Pieces of made-up traces, for the tests, the fuzzers' seeds and the benchmark of the readers."""

import json
import pickle
import sys
from pathlib import Path
from typing import Any

Record = dict[str, Any]
WAYS = ("Send", "Recv")


def info(rank: int, message: str) -> str:
    return f"node{rank // 8}:{4100 + rank}:{4200 + rank} [{rank % 8}] NCCL INFO {message}\n"


def init_line(rank: int, members: list[int], comm: int = 1, origin: str = "") -> str:
    origin = origin or f"commId 0x{comm:x}{members[0]:04x}"
    place = f"rank {members.index(rank)} nranks {len(members)} cudaDev {rank % 8} busId {rank:x}"
    return info(rank, f"ncclCommInitRank comm 0x55{comm:x} {place} {origin} - Init COMPLETE")


def call_line(
    rank: int, name: str, count: int, size: int, comm: int = 1, root: int = 0, op: int = 0
) -> str:
    return info(
        rank,
        f"{name}: opCount 0 sendbuff 0x7f0000000000 recvbuff 0x7fa000000000 count {count} "
        f"datatype 7 op {op} root {root} comm 0x55{comm:x} [nranks={size}] stream 0x56a0",
    )


def entry(
    name: str, inputs: list[int], outputs: list[int], group: str = "0", **more: Any
) -> Record:
    return {
        "process_group": (group, "default_pg" if group == "0" else "undefined"),
        "profiling_name": f"nccl:{name}",
        "input_sizes": [[count] for count in inputs],
        "output_sizes": [[count] for count in outputs],
        "input_dtypes": ["Float"] * len(inputs),
        "output_dtypes": ["Float"] * len(outputs),
        "frames": [{"name": "step", "filename": "train.py", "line": 7}],
        "duration_ms": 0.5,
        **more,
    }


def dump(entries: list[Record], groups: dict[str, list[int]], first: int = 0) -> Record:
    numbered = [
        {**each, "record_id": at, "collective_seq_id": at + 1, "time_created_ns": (1 << 60) + at}
        for at, each in enumerate(entries, first)
    ]
    config = {name: {"name": name, "ranks": str(ranks)} for name, ranks in groups.items()}
    return {"version": "2.10", "entries": numbered, "pg_config": config}


def event(name: str, start: float, length: float = 1, args: Any = None, **more: Any) -> Record:
    times = {"ts": start, "dur": length}
    return {"ph": "X", "cat": "cpu_op", "name": name, "tid": 1, **times, "args": args or {}, **more}


def record_args(name: str, sent: int, received: int, members: list[int]) -> Record:
    listed = members if len(members) <= 30 else [*members[:29], "...", members[-1]]
    return {
        "Collective name": name,
        "dtype": "Float",
        "In msg nelems": sent,
        "Out msg nelems": received,
        "Group size": len(members),
        "Process Group Name": f"{members[0]}-{members[-1]}",
        "Process Group Ranks": str(listed).replace("'", ""),
        "In split size": "[]",
        "Out split size": "[]",
    }


def nccl_events(start: float, args: Record) -> list[Record]:
    """All five that one call leaves, with the kernel first."""
    name = args["Collective name"]
    return [
        event("ncclDevKernel_Generic", start + 8, 1, args, cat="kernel", tid=9),
        event(f"c10d::{name}_", start, 6),
        event("record_param_comms", start + 1, 4, args),
        event(f"nccl:{name}", start + 2, 2, cat="user_annotation"),
        event(f"nccl:{name}", start + 8, 1, cat="gpu_user_annotation", tid=9),
    ]


def profile(events: list[Record], rank: int, world: int, **more: Any) -> Record:
    return {"traceEvents": events, "distributedInfo": {"rank": rank, "world_size": world, **more}}


def seeds() -> dict[str, list[bytes]]:
    """For each fuzz target. Two form feeds part the files of two ranks."""
    logs = [
        init_line(rank, [0, 1, 2, 3])
        + init_line(rank, [0, 1], 2, "parent 0x551 splitCount 1 color 3 key 0")
        + call_line(rank, "AllGather", 8, 2, comm=2)
        + "".join(call_line(rank, way, 1 + at, 4, root=at) for at in range(4) for way in WAYS)
        for rank in (0, 1)
    ]
    entries = [
        entry("_all_gather_base", [4], [8], "1"),
        entry("all_to_all", [8], [12]),
        entry("send 0->1", [3], []),
        entry("allreduce_coalesced", [2, 3], [2, 3]),
    ]
    dumps = [dump(entries, {"0": [0, 1, 2, 3], "1": [0, 1]}, first) for first in (0, 2)]
    shapes = {"Input Dims": [[[4]], [], []], "Input type": ["TensorList"], "Concrete Inputs": ["1"]}
    events = [
        event("ProfilerStep#1", 0, 99),
        *nccl_events(1, record_args("all_to_allv", 4, 4, [0, 1]) | {"In split size": "[1, 3]"}),
        event("c10d::broadcast_", 20, 1, shapes),
        event("gloo:broadcast", 22, 1, {"Input Dims": [[4]], "Input type": ["int"]}, tid=2),
    ]
    config = [{"pg_name": "0-1", "ranks": [0, 1]}]
    files = {
        "nccl-log": [each.encode() for each in logs],
        "pickle": [pickle.dumps(each, 2 + 2 * at) for at, each in enumerate(dumps)],
        "flight-recorder": [json.dumps(each).encode() for each in dumps],
        "kineto": [json.dumps(profile(events, at, 4, pg_config=config)).encode() for at in (0, 1)],
    }
    return {name: [*two, b"\f\f".join(two)] for name, two in files.items()}


if __name__ == "__main__":
    for number, seed in enumerate(seeds()[sys.argv[1]]):
        Path(sys.argv[2], f"seed-{number}").write_bytes(seed)
