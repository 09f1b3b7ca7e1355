"""Answers that are written out here, or worked out in Python from the dumped inputs."""

import math

import pytest
from harness import TRANSPORTS

# Three ranks whose every input element is their ordinal.
EXAMPLES = {
    "all_reduce --counts 2": [[3, 3]] * 3,
    "all_reduce --counts 1 -o avg -d int32 --groups '0;1,2'": [[0], [1], [1]],
    "all_reduce --counts 1 -o avg --groups '0;1,2'": [[0], [1.5], [1.5]],
    "reduce --counts 2 -o max -r 1": [None, [2, 2], None],
    "broadcast --counts 2 --groups 2,1": [None, [2, 2], [2, 2]],
    "all_gather --counts 2 --groups 2,0,1": [[2, 2, 0, 0, 1, 1]] * 3,
    "all_gather_v --counts 2 --skew 1": [[0, 0, 1]] * 3,
    "gather --counts 1 -r 2": [None, None, [0, 1, 2]],
    "scatter --counts 6 -r 1": [[1, 1]] * 3,
    "reduce_scatter --counts 3 --placement in": [[3]] * 3,
    "all_to_all --counts 3": [[0, 1, 2]] * 3,
    "all_to_all_v --counts 3 --skew 1": [[1, 2, 2], [0, 0, 2], [0, 1, 1]],
    "permute --counts 1": [[2], [0], [1]],
    "permute --counts 1 --pairs 2:1,1:0": [[1], [2], [0]],
}


@pytest.mark.parametrize("via", TRANSPORTS)
def test_rank_data(collbench, via):
    for line, outputs in EXAMPLES.items():
        if via == "xla" and ("_v " in line or "--placement in" in line):
            continue
        assert [out for _, out in collbench.dump(f"{line} --data rank", via, 3)] == outputs, line


@pytest.mark.parametrize("via", TRANSPORTS)
def test_blocks_go_where_they_should(collbench, via):
    (a, to_a), (b, to_b) = collbench.dump("all_to_all --counts 4 -d int64", via)
    assert (to_a, to_b) == (a[:2] + b[:2], a[2:] + b[2:])
    (a, to_a), (b, to_b) = collbench.dump("reduce_scatter --counts 2 -d int64 --groups 1,0", via)
    assert (to_a, to_b) == ([a[1] + b[1]], [a[0] + b[0]])
    (a, to_a), (b, to_b) = collbench.dump("scatter --counts 2 -d uint16 -r 1", via)
    assert (a, to_a, to_b) == (None, b[:1], b[1:])


@pytest.mark.parametrize(
    "op,reduce", [("sum", sum), ("prod", math.prod), ("min", min), ("max", max)]
)
@pytest.mark.parametrize("dtype", ["float64", "int8", "uint64"])
def test_reductions(collbench, op, reduce, dtype):
    ranks = collbench.dump(f"all_reduce --counts 9 -d {dtype} -o {op} --placement in", ranks=5)
    expected = [reduce(terms) for terms in zip(*(data for data, _ in ranks), strict=True)]
    assert [out for _, out in ranks] == [expected] * 5


def test_a_seed_repeats_the_values(collbench):
    first, again, other = (collbench.dump(f"gather --counts 4 --seed {n}") for n in (5, 5, 6))
    assert first == again != other
