"""Commands give the exit codes, ids and report fields that they gave in the last release.

tests/fixtures/released.jsonl has a line for each command. A report may gain fields. Times and
wording are not in the fixture, as they may change.
"""

import json

import pytest
from harness import ROOT

FIXTURE = (ROOT / "tests/fixtures/released.jsonl").read_text().splitlines()


def part_like(actual, expected):
    """`actual` without the fields that `expected` lacks."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return {key: part_like(actual[key], expected[key]) for key in expected if key in actual}
    if isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        return [part_like(*pair) for pair in zip(actual, expected, strict=True)]
    return actual


@pytest.mark.parametrize(
    "released", [json.loads(line) for line in FIXTURE], ids=lambda line: line["command"]
)
def test_a_command_gives_what_it_gave(collbench, released):
    run = collbench(released["command"], ranks=4).expect(released["exit"])
    if "ids" in released:
        assert run.out.split() == released["ids"]
    if "report" in released:
        assert part_like(run.report, released["report"]) == released["report"]
