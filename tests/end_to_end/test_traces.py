"""What `replay` reads from each kind of trace, as the workload file that it saves shows it."""

import gzip
import json
import os
import pickle
import random
import re
import tomllib

import pytest
from made_up_traces import (
    WAYS,
    call_line,
    dump,
    entry,
    event,
    info,
    init_line,
    nccl_events,
    profile,
    record_args,
    seeds,
)

TWO, FOUR = [0, 1], [0, 1, 2, 3]


def expanded(text):
    while repeat := re.search(r"(?:\(([^()*]*)\)|(\w+))\*(\d+)", text):
        text = text.replace(repeat[0], f"{repeat[1] or repeat[2]} " * int(repeat[3]), 1)
    return text.split()


class Reading:
    def __init__(self, saved):
        self.ranks = saved["ranks"]
        self.said = " ".join(saved.get("assumptions", []))
        self.left_out = {row["reason"]: row["count"] for row in saved.get("not_replayed", [])}
        self.steps = [
            expanded(step["calls"]) for step in saved["step"] for _ in range(step.get("times", 1))
        ]
        self.calls = {}
        for call in saved["call"]:
            weight = sum(step.count(call["name"]) for step in self.steps)
            words = [call["collective"], call.get("bytes") or call.get("matrix", "")]
            words += [f"{key}={call[key]}" for key in ("op", "root", "pairs") if key in call]
            words += [f"on {saved['groups'][call['groups']]}"] if "groups" in call else []
            words += [call["dtype"]] if call.get("dtype", "float32") != "float32" else []
            self.calls[" ".join(" ".join(map(str, words)).split())] = weight


def save(collbench, files, path="job"):
    (collbench.folder / "job").mkdir()
    for name, content in files.items():
        if isinstance(content, dict):
            content = json.dumps(content) if ".json" in name else pickle.dumps(content, 2)
        data = content.encode() if isinstance(content, str) else content
        (collbench.folder / "job" / name).write_bytes(data)
    return collbench(f"replay {path} --save-workload saved.toml", None, None, report=False)


@pytest.fixture
def read(collbench):
    def run(files):
        save(collbench, files).expect(0)
        return Reading(tomllib.loads((collbench.folder / "saved.toml").read_text()))

    return run


def mesh_log(rank):
    row, column = [rank & 2, rank & 2 | 1], [rank & 1, rank & 1 | 2]
    return (
        init_line(rank, FOUR)
        + init_line(rank, row, 2, f"parent 0x551 splitCount 1 color {rank // 2} key {rank}")
        + init_line(rank, column, 3, f"parent 0x551 splitCount 2 color {rank % 2} key {rank}")
        + call_line(rank, "AllGather", 10, 2, comm=2) * 3
        + info(rank, "40 Bytes -> Algo 1 proto 0 time 8.6")
        + call_line(rank, "AllGather", 10, 2, comm=3)
        + call_line(rank, "Reduce", 5, 4, root=3, op=2)
    )


def mixed(logs):
    return "".join(sum(zip(*(log.splitlines(True) for log in logs), strict=True), ()))


SHARED = mixed(map(mesh_log, FOUR))
MESH_LOGS = {
    "a file each": {f"{rank}.log": mesh_log(rank) for rank in FOUR} | {"notes.txt": "Monday"},
    "shared": {"out": SHARED},
    "one rank": {"out": mesh_log(2)},
    "prefixes": {"out": SHARED.replace("node", "[default0]:\x1b[0mnode")},
    "glued text": {"out": SHARED.replace("node", "loss 0.5node", 4)},
    "windows": {"out": SHARED.replace("\n", "\r\n").encode("utf-16")},
    "gzip": {"out": gzip.compress(SHARED.encode())},
    "rccl": {"out": SHARED.replace(" count", " acc (nil) count").replace("56a0", "56a0 task 0")},
    "containers": {"out": re.sub(r":41\d\d:", ":1:", SHARED)},
}


@pytest.mark.parametrize("form", MESH_LOGS)
def test_a_log_gives_the_groups_and_one_members_counts(read, form):
    reading = read(MESH_LOGS[form])
    assert (reading.ranks, reading.left_out) == (4, {})
    assert reading.calls == {
        "all_gather 80 on 0,1;2,3": 3,
        "all_gather 80 on 0,2;1,3": 1,
        "reduce 20 op=max root=3": 1,
    }
    assert ("mesh" in reading.said) == (form == "one rank")


def test_torn_lines_and_unknown_calls_are_counted(read):
    whole = call_line(0, "AllReduce", 100, 2)
    torn = whole[: whole.index("0 datatype")] + whole + whole[whole.index("0 datatype") :]
    reading = read({"out": init_line(0, TWO) + whole + torn + call_line(0, "PutSignal", 1, 2)})
    assert reading.calls == {"all_reduce 400": 2}
    assert reading.left_out == {
        "the log's line is torn": 1,
        "collbench has no collective 'PutSignal'": 1,
    }


def exchange_lines(rank, sent, peers=FOUR):
    """As PyTorch makes an all_to_all, with no line for an empty block."""
    counts = [
        (way, peer, sent[rank][peer] if way == "Send" else sent[peer][rank])
        for peer in peers
        for way in WAYS
    ]
    return "".join(
        call_line(rank, way, count, len(sent), root=peer) for way, peer, count in counts if count
    )


def matrix_call(sent):
    return "all_to_all_v " + " ".join(",".join(map(str, row)) for row in sent)


def test_sends_to_all_peers_are_an_all_to_all(read):
    def log(rank):
        calls = ([[4, 4], [4, 4]], [[1, 2], [0, 7]])
        return init_line(rank, TWO) + "".join(exchange_lines(rank, sent, TWO) for sent in calls)

    assert read({"out": log(0) + log(1)}).calls == {"all_to_all 32": 1, "all_to_all_v 1,2 0,7": 1}


@pytest.mark.parametrize("form", ["back to back", "between calls", "torn", "cut", "rotated"])
def test_each_all_to_all_of_a_log_is_read_with_its_own_matrix(read, form):
    draws = random.Random(1)
    empty = 0.3 if form in ("back to back", "between calls") else 0
    calls = [
        [[draws.randrange(1, 99) * (draws.random() >= empty) for _ in FOUR] for _ in FOUR]
        for _ in range(20)
    ]
    if empty:
        calls[5][2] = [0] * 4

    def log(rank):
        peers = FOUR[rank:] + FOUR[:rank] if form == "rotated" else FOUR
        after = call_line(rank, "AllReduce", 1, 4) * (form == "between calls")
        lines = "".join(exchange_lines(rank, sent, peers) + after for sent in calls).splitlines(
            True
        )
        if rank == 1 and form == "torn":
            lines[20] = lines[20][:90] + "\n"
        if rank == 1 and form == "cut":
            lines[-3:] = [lines[-3][:90]]
        return init_line(rank, FOUR) + "".join(lines)

    reading = read({f"{rank}.log": log(rank) for rank in FOUR})
    assert reading.calls.pop("all_reduce 4", 0) == 20 * (form == "between calls")
    assert list(reading.calls.items()) == [(matrix_call(sent), 1) for sent in calls]
    assert reading.left_out == ({"the log's line is torn": 1} if form in ("torn", "cut") else {})
    assert reading.said == ""


def stage_lines(rank, stage, stages, comm=1):
    """Eight microbatches, one forward and one backward in turn."""
    ahead = stages - 1 - stage
    forward, backward = [("Recv", -1), ("Send", 1)], [("Recv", 1), ("Send", -1)]
    turns = forward * ahead + (forward + backward) * (8 - ahead) + backward * ahead
    peers = [(way, stage + step) for way, step in turns if 0 <= stage + step < stages]
    return "".join(call_line(rank, way, 16, stages, comm, peer) for way, peer in peers)


@pytest.mark.parametrize("ranks", [[0, 1, 2], [1]])
def test_the_middle_of_three_stages_makes_no_all_to_all(read, ranks):
    logs = [init_line(rank, [0, 1, 2]) + stage_lines(rank, rank, 3) for rank in ranks]
    assert read({"out": "".join(logs)}).calls == {
        "collective_permute 64 pairs=0:1,1:2": 8,
        "collective_permute 64 pairs=1:0,2:1": 8,
    }


@pytest.mark.parametrize("ranks", [FOUR, [0]])
def test_a_gather_and_a_scatter_of_sends_keep_to_their_root(read, ranks):
    def log(rank):
        ways, peers = (WAYS, [0]) if rank else (WAYS[::-1], FOUR[1:])
        lines = [call_line(rank, way, 16, 4, root=peer) for way in ways for peer in peers]
        return init_line(rank, FOUR) + "".join(lines) * 5

    pairs = ["0:1,3:0", "0:2,2:0", "0:3,1:0"]
    reading = read({"out": "".join(map(log, ranks))})
    assert reading.calls == {f"collective_permute 64 pairs={each}": 5 for each in pairs}


@pytest.mark.parametrize("ranks", [range(8), [2]])
def test_sends_that_cannot_be_placed_without_init_lines_are_counted(read, ranks):
    logs = [
        call_line(rank, "AllReduce", 1, 4) + stage_lines(rank, rank // 2, 4, 2) for rank in ranks
    ]
    reading = read({"out": "".join(logs)})
    assert [(call.split(" on ")[0], n) for call, n in reading.calls.items()] == [
        ("all_reduce 4", 1)
    ]
    assert reading.left_out == {"the trace does not tell which ranks the peers are": 16}


@pytest.mark.parametrize("torn", [0, 1], ids=["world", "split"])
def test_a_torn_init_line_does_not_double_a_weight(read, torn):
    lines = mesh_log(2).splitlines(True)
    lines[torn] = lines[torn][:75] + "\n"
    reading = read({f"{rank}.log": mesh_log(rank) for rank in FOUR} | {"2.log": "".join(lines)})
    assert reading.calls == {
        "all_gather 80 on 0,1;2,3": 3,
        "all_gather 80 on 0,2;1,3": 1,
        "reduce 20 op=max root=3": 1,
    }
    assert reading.left_out["the log's line is torn"] == 1
    assert reading.left_out["the log lacks the INIT lines of their communicator"] == [5, 3][torn]


def test_a_pipeline_keeps_each_stages_calls_and_both_directions(read):
    def log(rank):
        peers = [(way, rank + step) for step in (1, -1) for way in WAYS if rank + step in FOUR]
        lines = "".join(call_line(rank, way, 16, 4, root=peer) for way, peer in peers)
        stage = init_line(rank, [rank & 2, rank & 2 | 1], 2)
        own = call_line(rank, "AllReduce", 1 + rank // 2, 2, comm=2)
        return init_line(rank, FOUR) + stage + (lines + own) * 3

    reading = read({"out": "".join(map(log, FOUR))})
    assert reading.calls == {
        "collective_permute 64 pairs=0:1,1:2,2:3": 3,
        "collective_permute 64 pairs=1:0,2:1,3:2": 3,
        "all_reduce 4 on 0,1": 3,
        "all_reduce 8 on 2,3": 3,
    }
    assert reading.said == ""


def test_thousands_of_sizes_are_bucketed_with_their_weight_and_bytes(read):
    counts = random.Random(1).sample(range(1_000_001, 2_000_001, 2), 3000)
    reading = read({"out": "".join(call_line(0, "AllReduce", count, 2) for count in counts)})
    total = sum(int(call.split()[1]) * weight for call, weight in reading.calls.items())
    assert len(reading.calls) < 20 and sum(reading.calls.values()) == 3000
    assert total == pytest.approx(4 * sum(counts), rel=0.02)
    assert "bucketed" in reading.said and "no INIT lines" in reading.said


@pytest.mark.parametrize("form", [2, 5, "json"])
def test_a_dump_gives_its_calls_and_says_what_it_lacks(read, form):
    def file(rank):
        entries = [
            entry("_reduce_scatter_base", [8], [4], f"{1 + rank % 2}"),
            entry("all_gather", [3], [3] * 4),
            entry("gather", [5], [5] * 4 * (rank == 0)),
            entry("allreduce_coalesced", [2, 3], [2, 3]),
            entry("all_to_all", [10], [4 * (rank + 1)]),
            entry(f"recv {rank}<-{(rank - 1) % 4}", [6], [6]),
            entry("coalesced", [], []),
            entry("broadcast", [7], [7], input_dtypes=["Bool"]),
            entry("all_reduce_barrier", [1], [1]),
            entry("all_sort", [1], [1]),
        ]
        whole = dump(entries, {"0": FOUR, f"{1 + rank % 2}": [rank % 2, rank % 2 + 2]})
        return json.dumps(whole, sort_keys=True) if form == "json" else pickle.dumps(whole, form)

    reading = read({f"trace_{rank}": file(rank) for rank in FOUR})
    assert list(reading.calls) == [
        "reduce_scatter 32 on 0,2;1,3",
        "all_gather 48",
        "gather 80 root=0",
        "all_reduce ['8:float32', '12:float32']",
        "all_to_all_v" + " 1,2,3,4" * 4,
        "collective_permute 24 pairs=0:1,1:2,2:3,3:0",
        "broadcast 7 root=0 uint8",
        "barrier",
    ]
    assert set(reading.calls.values()) == {1}
    assert reading.left_out == {"collbench has no collective 'all_sort'": 1}
    assert all(word in reading.said for word in ("operator", "root", "splits", "Bool"))


def test_the_windows_of_rings_are_joined_in_order(read):
    calls = [entry("all_reduce", [count], [count]) for count in range(1, 7)]
    windows = {0: dump(calls[2:], {"0": FOUR}, 32), 1: dump(calls[:4], {"0": FOUR}, 30)}
    reading = read({f"t{rank}": windows.get(rank, dump([], {"0": FOUR})) for rank in FOUR})
    assert list(reading.calls.items()) == [(f"all_reduce {4 * n}", 1) for n in range(1, 7)]
    assert "lost 30 earlier calls" in reading.said


def test_the_call_on_which_a_hung_job_differs_is_counted(read):
    def file(last):
        return dump([entry("all_reduce", [n], [n]) for n in (1, 1, last)], {"0": TWO})

    reading = read({"t0": file(2), "t1": file(3)})
    assert reading.calls == {"all_reduce 4": 2}
    assert reading.left_out == {"the members of a group recorded different calls": 1}


@pytest.mark.parametrize("odd", [0, 3])
def test_a_hang_in_the_first_call_replays_what_most_members_called(read, odd):
    reading = read({f"t{rank}": one_call(9 if rank == odd else 2, FOUR) for rank in FOUR})
    assert (reading.calls, reading.left_out) == ({"all_reduce 8": 1}, {})
    assert "most of them" in reading.said


@pytest.mark.parametrize("field", ["root", "op"])
def test_members_that_differ_on_the_root_or_operator_made_different_calls(read, field):
    def log(rank):
        last = call_line(rank, "Reduce", 1, 2, **{field: rank})
        return init_line(rank, TWO) + call_line(rank, "AllReduce", 1, 2) + last

    reading = read({"out": log(0) + log(1)})
    assert reading.calls == {"all_reduce 4": 1}
    assert reading.left_out == {"the members of a group recorded different calls": 1}


def test_a_lost_line_is_no_difference_between_members(read):
    def log(rank):
        return init_line(rank, TWO) + "".join(
            call_line(rank, "AllReduce", n, 2) for n in (1, 2, 3)[1 - rank :]
        )

    reading = read({"out": log(0) + log(1)})
    assert reading.calls == {"all_reduce 4": 1, "all_reduce 8": 1, "all_reduce 12": 1}
    assert (reading.left_out, reading.said) == ({}, "")


def test_one_members_nearly_equal_totals_make_an_even_all_to_all(read):
    entries = [entry("all_to_all", [100], [received]) for received in (92, 40)]
    reading = read({"t0": dump(entries, {"0": FOUR})})
    assert list(reading.calls) == ["all_to_all 384", "all_to_all_v" + " 10,30,30,30" * 4]
    assert "nearly equal" in reading.said


def test_steps_without_a_call_count_once_each(read):
    events = [event("ProfilerStep#8", 800, 1)]
    for step in range(8):
        name = f"ProfilerStep#{step}"
        events += [event(name, 100 * step + 50, 99, cat="gpu_user_annotation")]
        events += [event(name, 100 * step, 99), event(name, 100 * step + 1, 98)]
        events += nccl_events(100 * step + 9, record_args("allreduce", 1, 1, TWO)) * (step % 4 == 1)
    reading = read({"t.json": profile(events, 0, 2)})
    assert [len(step) for step in reading.steps] == [0, 1, 0, 0] * 2


@pytest.mark.parametrize("kept", ["", "kernel"])
def test_a_profile_counts_each_call_once_in_its_step(read, kept):
    events = []
    for start in (100, 0):
        events += nccl_events(start + 10, record_args("_allgather_base", 2, 64, range(1, 64, 2)))
        events += nccl_events(start + 30, record_args("broadcast", 3, 3, TWO) | {"Rank": 1})
        events += [event("record_param_comms", start + 50, 1, record_args("wait", 0, 0, TWO))]
    events = [each for each in events if each["cat"].startswith(kept)]
    events += [event(f"ProfilerStep#{step}", 100 * step, 100) for step in TWO]
    events += [event("naïve", 0, 1, {"blocks per SM": "inf"})]
    text = json.dumps(profile(events, 1, 64), ensure_ascii=False).replace('"inf"', "inf")
    reading = read({"trace": gzip.compress(text.encode("latin-1"))})
    assert reading.ranks == 64 and [len(step) for step in reading.steps] == [2, 2]
    assert [call.split(" on ")[0] for call in reading.calls] == [
        "all_gather 256",
        "broadcast 12 root=1",
    ]


def test_gloos_profile_takes_the_call_from_the_operator_and_the_type_from_the_worker(read):
    def operator(name, start, shapes, types, values=()):
        args = {"Input Dims": shapes, "Input type": types, "Concrete Inputs": list(values)}
        return event(name, start, 1, args, tid=1 if name.startswith("c10d") else 2)

    events = [
        operator("c10d::_reduce_scatter_base_", 0, [[4], [2, 4]], ["float"] * 2),
        operator("c10d::broadcast_", 2, [[[]]], ["TensorList"], ["", "", "2"]),
        operator("gloo:broadcast", 4, [[]], ["long int"]),
        operator("gloo:all_reduce", 5, [[2, 4]], ["float"]),
    ]

    def file(rank):
        axes = [[rank & 2, rank & 2 | 1], [rank & 1, rank & 1 | 2]][:: -1 if rank == 0 else 1]
        config = [{"pg_name": str(axis), "ranks": axis} for axis in axes]
        return profile(events, rank, 4, pg_config=config)

    reading = read({f"{rank}.json": file(rank) for rank in FOUR})
    assert reading.calls == {"reduce_scatter 32 on 0,1;2,3": 1, "broadcast 8 root=2 int64": 1}
    assert "does not name the group" in reading.said


class RunsCode:
    def __reduce__(self):
        return os.mkdir, ("made",)


def one_call(count, ranks, times=1):
    return dump([entry("all_reduce", [count], [count])] * times, {"0": ranks})


LOG = init_line(0, TWO) + call_line(0, "AllReduce", 1, 2)
CYCLE = []
CYCLE.append(CYCLE)
DOUBLED = [0]
for _ in range(40):
    DOUBLED = [DOUBLED, DOUBLED]
NO_SHAPES = [event("c10d::allreduce_", 0), event("c10d::barrier", 2)]
BAD_TRACES = {
    "is empty": {"t": ""},
    "is no trace of collectives": {"t": "loss 0.5\n"},
    "neither a PyTorch profile": {"t.json": {"model": "x"}},
    "NCCL_DEBUG_SUBSYS=INIT,COLL": {"t": init_line(0, TWO)},
    "record_shapes=True": {"t.json": profile(NO_SHAPES, 0, 2)},
    "zstd": {"t": b"\x28\xb5\x2f\xfd\0\0"},
    "gzip that is cut short": {"t": gzip.compress(LOG.encode())[:-9]},
    "JSON that is cut short": {"t": json.dumps(one_call(1, TWO))[:-9]},
    "pickle that is cut short": {"t": pickle.dumps(one_call(1, TWO), 2)[:-9]},
    "would run code": {"t": {"entries": [RunsCode()]}},
    "nested deeper": {"t": '{"traceEvents":' + "[" * 1000},
    "deeper than the limit": {"t": {"entries": [{"input_sizes": CYCLE}]}},
    "a value over the limit": {"t": {"entries": [{"input_sizes": DOUBLED}]}},
    "limit of 1048576 ranks": {"t": call_line(0, "AllReduce", 1, 1 << 30)},
    "a size is over the limit": {"t": one_call(1 << 60, TWO)},
    "one had 2 ranks and the other 4": {"t0": one_call(1, TWO), "t1": one_call(1, FOUR)},
    "both are of rank 0": {"a0": one_call(1, TWO), "b0": one_call(1, TWO)},
    "made different calls": {"t0": one_call(1, TWO, 3), "t1": one_call(2, TWO, 3)},
    "recorded different calls": {"t0": one_call(1, TWO), "t1": one_call(2, TWO)},
    "of one replica": {"a": LOG, "b": LOG.replace("commId 0x1", "commId 0x9")},
    "different kinds of trace": {"a": LOG, "t0": one_call(1, TWO)},
}


@pytest.mark.parametrize("cause", BAD_TRACES)
def test_a_bad_trace_is_refused_with_its_cause(collbench, cause):
    files = BAD_TRACES[cause]
    run = save(collbench, files, " ".join(f"job/{name}" for name in files)).expect(2)
    assert cause in " ".join(run.err.split())
    assert os.listdir(collbench.folder) == ["job"]


@pytest.mark.parametrize("target", seeds())
def test_each_kind_of_trace_replays_to_a_pass(collbench, target):
    for rank, content in enumerate(seeds()[target][:2]):
        (collbench.folder / f"trace_{rank}").write_bytes(content)
    run = collbench("replay trace_0 trace_1 -n 2 -w 0", "local", None).expect(0)
    assert "all_to_all_v" in {result["collective"] for result in run.results}
