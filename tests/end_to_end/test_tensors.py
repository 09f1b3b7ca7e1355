"""Dumps held against nested lists that Python cuts and joins by XLA's rules."""

import itertools
import json
import math

import pytest
from harness import TRANSPORTS, needs_mpi


def nest(flat, shape):
    if len(shape) == 1:
        return flat
    step = len(flat) // shape[0]
    return [nest(flat[i : i + step], shape[1:]) for i in range(0, len(flat), step)]


def flatten(tensor):
    return [x for row in tensor for x in flatten(row)] if isinstance(tensor, list) else [tensor]


def part(tensor, dim, index, parts):
    if dim > 0:
        return [part(row, dim - 1, index, parts) for row in tensor]
    step = len(tensor) // parts
    return tensor[index * step : (index + 1) * step]


def join(tensors, dim):
    if dim > 0:
        return [join(rows, dim - 1) for rows in zip(*tensors, strict=True)]
    return [row for tensor in tensors for row in tensor]


def expected_output(collective, inputs, position, dim, concat_dim):
    if collective in ("all_gather", "gather"):
        return flatten(join(inputs, dim)) if collective != "gather" or position == 0 else None
    if collective == "scatter":
        return flatten(part(inputs[0], dim, position, len(inputs)))
    pieces = [part(tensor, dim, position, len(inputs)) for tensor in inputs]
    if collective == "all_to_all":
        return flatten(join(pieces, concat_dim))
    return [sum(terms) for terms in zip(*map(flatten, pieces), strict=True)]


@pytest.mark.parametrize("via", TRANSPORTS)
def test_every_dimension(collbench, via):
    collectives = "all_gather,gather,scatter,reduce_scatter,all_to_all"
    line = f"{collectives} --shape 3x6x3 --dim 0,1,-1 --concat-dim 0,1,2 --groups 2,0,1 -d int32"
    run = collbench(f"{line} -n 2 --dump dump.json", via, 3).expect(0)
    cases = json.loads((collbench.folder / "dump.json").read_text())["cases"]
    assert len(cases) == 4 * 3 + 9
    for result, case in zip(run.results, cases, strict=True):
        dim = int(result["qualifiers"].get("dim", 0))
        concat_dim = int(result["qualifiers"].get("concat_dim", dim))
        members = [case["ranks"][rank] for rank in (2, 0, 1)]
        inputs = [member["input"] and nest(member["input"], [3, 6, 3]) for member in members]
        for position, member in enumerate(members):
            expected = expected_output(result["collective"], inputs, position, dim, concat_dim)
            assert member["output"] == expected, result["id"]
        if dim > 0:
            assert ("own copies" in (result["own_work"] or "")) == (via != "xla")


def test_a_gather_along_columns_written_out(collbench):
    assert collbench.dump("all_gather --shape 2x2 --dim 1 --data rank")[0][1] == [0, 0, 1, 1] * 2


def shard(tensor, layout, coordinates, sizes):
    for dim, entry in enumerate(layout.split(",")):
        for axis in entry.strip("_").split("+") if entry != "_" else []:
            tensor = part(tensor, dim, coordinates[axis], sizes[axis])
    return flatten(tensor)


def test_every_change_of_layout(collbench):
    sizes = {"x": 2, "y": 3}
    places = [{"x": x, "y": y} for x in range(2) for y in range(3)]
    indices = nest(list(range(72)), [6, 12])
    layouts = ["_,_", "x,_", "_,y", "y,x", "x+y,_", "_,y+x"]
    for before, after in itertools.product(layouts, layouts):
        line = f"reshard --mesh x=2,y=3 --global-shape 6x12 --from {before} --to {after} -d int64"
        ranks = collbench.dump(line, ranks=6)
        whole = {}
        for place, (data, _) in zip(places, ranks, strict=True):
            whole.update(zip(shard(indices, before, place, sizes), data, strict=True))
        assert len(set(whole.values())) == 72
        for place, (_, data) in zip(places, ranks, strict=True):
            assert data == [whole[i] for i in shard(indices, after, place, sizes)], line


def test_a_reshard_takes_the_cheap_route_and_is_checked(collbench):
    line = "reshard --mesh x=2,y=2 --global-shape 64x32 --from x,_ -n 2"
    (result,) = collbench(f"{line} --to _,x", ranks=None).expect(0).results
    assert (result["route"], result["output_shape"]) == ("all_to_all over x", [64, 16])
    run = collbench(f"{line} --to _,y --inject bit_flip:rank=3", ranks=None).expect(3)
    assert {error["rank"] for error in run.errors} == {3}


def test_backward_cases(collbench):
    line = "all_reduce,reduce,all_gather,scatter,all_to_all,permute --shape 3x6 --dim 1"
    run = collbench(f"{line} --concat-dim 0 -o avg --backward -n 1", ranks=3).expect(0)
    assert {result["status"] for result in run.results} == {"pass"}
    assert [result["id"] for result in run.results[1::2]] == [
        "all_reduce/float32/avg/72/out/shape=3x6/backward_of=all_reduce",
        "broadcast/float32/none/72/out/shape=3x6/backward_of=reduce:avg",
        "reduce_scatter/float32/sum/216/out/shape=3x18/dim=1/backward_of=all_gather",
        "gather/float32/none/72/out/shape=3x2/dim=1/backward_of=scatter",
        "all_to_all/float32/none/72/out/shape=9x2/concat_dim=1/backward_of=all_to_all",
        "collective_permute/float32/none/72/out/pairs=shift:-1/shape=3x6/backward_of=collective_permute",
    ]
    assert math.prod(run.results[5]["output_shape"]) == 18


def test_a_ragged_backward_returns_each_block(collbench):
    collbench("all_to_all_v --counts 3 --skew 1 --data rank --backward --dump d.json", ranks=3)
    forward, backward = json.loads((collbench.folder / "d.json").read_text())["cases"]
    sent = [[rank["output"].count(peer) for peer in range(3)] for rank in forward["ranks"]]
    back = [[rank["output"].count(peer) for rank in backward["ranks"]] for peer in range(3)]
    assert sent == back == [[0, 1, 2], [2, 0, 1], [1, 2, 0]]


@pytest.mark.parametrize("via", TRANSPORTS)
def test_several_tensors_in_one_call(collbench, via):
    (a, out), (b, _) = collbench.dump("all_gather --tensors 2:int8,1:float64", via)
    assert out == a[:2] + b[:2] + a[2:] + b[2:]
    assert collbench.dump("all_reduce --tensors 2:int8,1 --data ones", via)[0][1] == [2, 2, 2]


@needs_mpi
def test_calls_in_flight_are_non_blocking_and_each_is_checked(collbench):
    line = "all_reduce --sizes 64 --in-flight 20 -n 30 -w 0"
    (result,) = collbench.corrupted(line, "bit", call=-1).expect(0).results
    assert (result["calls_checked"], result["calls_per_sample"]) == (40, 20)
    run = collbench(f"{line} --inject bit_flip:rank=1,call=19", "mpi").expect(3)
    assert [error["call"] for error in run.errors] == [19]
