"""The rules of docs/architecture.md for who may include and name what."""

import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePath

import pytest
from harness import ROOT

MAY_INCLUDE = {
    "base": (),
    "kernels": ("base/",),
    "transports": ("base/", "kernels/"),
    "reports": (
        "base/",
        "kernels/elements/data_type.h",
        "kernels/elements/op.h",
        "transports/call/collective.h",
    ),
    "verify": ("base/", "kernels/", "transports/", "reports/"),
    "cli": ("base/", "kernels/", "transports/", "reports/", "verify/"),
}
SOURCES = {
    str(path.relative_to(ROOT)): path.read_text()
    for folder in MAY_INCLUDE
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".h", ".cpp", ".cu")
}
LIBRARIES = re.findall(r" (transports/\w+)\)", (ROOT / "transports/table.cmake").read_text())
VENDOR_HEADERS = {
    "mpi.h": "tests/",
    "gloo/": "transports/gloo/",
    "cuda": "kernels/cuda/",
    "asio": "transports/control/",
}


def includes(sources):
    for file, text in sources.items():
        for header in re.findall(r'^#include "(.*)"', text, re.M):
            yield file, header


def upward_includes(sources):
    return [
        (file, header)
        for file, header in includes(sources)
        if not header.startswith((f"{(top := file.split('/')[0])}/", *MAY_INCLUDE[top]))
    ]


def folder_cycles(sources):
    graph = defaultdict(set)
    for file, header in includes(sources):
        user, used = PurePath(file).parent, PurePath(header).parent
        if user != used:
            graph[user].add(used)
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def reaches_into_libraries(sources):
    found = [
        (file, header)
        for file, header in includes(sources)
        for folder in LIBRARIES
        if header.startswith(f"{folder}/") and not file.startswith(f"{folder}/")
    ]
    return found + [
        (file, header)
        for file, text in sources.items()
        for header, folder in VENDOR_HEADERS.items()
        if f"#include <{header}" in text and not file.startswith(folder)
    ]


def names_used_twice(sources):
    """A nested type goes by its owner's name too, so it only must not hide a top-level one."""
    definition = r"(?:struct|class|enum class) (?:alignas\(\w+\) )?([A-Z]\w+)(?: final)? [:{]"
    text = "\n".join(sources.values())
    top_level = re.findall(f"^{definition}", text, re.M)
    names = top_level + list(set(re.findall(f"^ +{definition}", text, re.M)))
    return sorted({name for name in top_level if names.count(name) > 1})


BREACHES = [
    (upward_includes, {"kernels/a.cpp": '#include "transports/call/call.h"'}),
    (upward_includes, {"reports/a.cpp": '#include "transports/communicator.h"'}),
    (folder_cycles, {"verify/plan/a.cpp": '#include "verify/run/rank.h"'}),
    (reaches_into_libraries, {"transports/launch/a.cpp": '#include "transports/nccl/library.h"'}),
    (reaches_into_libraries, {"verify/run/a.cpp": "#include <mpi.h>"}),
    (names_used_twice, {"cli/a.cpp": "struct Case {};"}),
    (names_used_twice, {"cli/a.cpp": "struct Outer {\n  enum class Timing : int {};\n};"}),
]


@pytest.mark.parametrize("rule,breach", BREACHES)
def test_the_source_keeps_each_rule_and_a_breach_is_found(rule, breach):
    assert rule(SOURCES) == []
    assert rule(SOURCES | breach) != []
