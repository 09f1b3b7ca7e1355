import csv
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from harness import ROOT

HOSTILE = '=1+1</td><script>alert("x")</script>|`@all`\n\\[a](b)'


@pytest.fixture
def hostile(collbench):
    """A report with markup in every text that a file or a host could supply."""
    report = json.loads((ROOT / "tests/fixtures/report-1.json").read_text())
    report["summary"] = report["transport"]["name"] = report["warnings"][0] = HOSTILE
    report["suspects"] = [{"kind": "host", "ranks": [0], "hosts": [HOSTILE], "reason": HOSTILE}]
    for result in report["results"]:
        result["id"] = HOSTILE + result["id"]
        result["collective"] = result["dtype"] = result["repeat"] = HOSTILE
    (collbench.folder / "in.json").write_text(json.dumps(report))
    return lambda name: collbench(f"report in.json --{name} -", None, None, report=False).out


def test_csv_cells_are_never_formulas(hostile):
    rows = list(csv.DictReader(hostile("csv").splitlines(True)))
    assert {row["collective"] for row in rows} == {"'" + HOSTILE}
    assert all(None not in row and None not in row.values() for row in rows)


def test_junit_keeps_text_as_text(hostile):
    assert (
        ElementTree.fromstring(hostile("junit")).find(".//testcase").get("name").startswith(HOSTILE)
    )


def test_prometheus_labels_are_escaped(hostile):
    sample = r'[a-z_]+(\{([a-z]+="([^"\\\n]|\\["n\\])*",?)+\})? [-+.e0-9]+'
    lines = [line for line in hostile("prometheus").splitlines() if not line.startswith("#")]
    assert len(lines) > 12 and all(re.fullmatch(sample, line) for line in lines)


def test_markdown_has_no_markup_outside_code(hostile):
    text = hostile("markdown")
    assert not re.search(r"[<@\[]", re.sub(r"`[^`\n]*`", "", text))
    rows = [line for line in text.splitlines() if line.startswith("|")]
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in rows} == {7}


def test_html_needs_nothing_else_and_keeps_text_as_text(hostile):
    page = hostile("html")
    assert "<script" not in page and not re.search(r"\b(src|href)=|url\(", page)
    assert page.index("WRONG") < page.index("<svg")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
@pytest.mark.parametrize(
    "line,parts",
    [
        ("report a.json ./a.json", {"polyline": 4}),
        ("compare a.json a.json", {"polyline": 4, "circle": 3 + 12}),
        ("health --ranks 4 --transport local --tolerance 1000000% --budget 10m -n 1", {"rect": 20}),
    ],
)
def test_pages_in_a_browser(collbench, line, parts):
    collbench("all_reduce --sizes 8,1K,1M -n 1 --json a.json", report=False).expect(0)
    collbench(f"{line} --html page.html", None, None, report=False).expect(0)
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom"
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={collbench.folder}/user"]
    command = ["chromium", *flags.split(), *offline, collbench.folder / "page.html"]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=300).stdout
    assert re.search(r"<body><h1[^>]*>PASS", dom)
    assert {tag: dom.count(f"<{tag} ") for tag in parts} == parts
    assert not re.search(r'"-?(nan|inf)', dom)


def test_mesh_axes_are_named_but_stay_out_of_ids(collbench):
    run = collbench("all_reduce --sizes 8 -n 1 --mesh dp=2,tp=2 --axes tp --axes dp,tp", ranks=4)
    assert [(each["axes"], each["id"]) for each in run.expect(0).results] == [
        ("tp", "all_reduce/float32/sum/8/out/groups=0,1;2,3"),
        ("dp,tp", "all_reduce/float32/sum/8/out"),
    ]
    assert "# with axes=tp groups=0,1;2,3\n" in run.out and "# with axes=dp,tp\n" in run.out
    collbench.report.rename(collbench.folder / "stored.json")
    assert "float32 sum axes=dp,tp" in collbench("report stored.json --html -", None, None).out


def test_junit_has_only_characters_that_xml_allows(collbench):
    (collbench.folder / "p.toml").write_text(
        '[[skip]]\ncases = ["*/8/*"]\nreason = "a\\uFFFF\\uFFFE\\u001B\\U0001FFFFb"\n'
    )
    collbench("all_reduce --sizes 8,16 -n 1 --profile p.toml --junit j.xml").expect(0)
    skipped = ElementTree.parse(collbench.folder / "j.xml").find(".//skipped")
    assert "a\ufffd\ufffd?\U0001ffffb" in skipped.get("message")


def test_a_p90_without_a_p99_is_written_and_read(collbench):
    run = collbench("all_reduce --sizes 8 --timing isolated -n 10").expect(0)
    times = run.results[0]["time_us"]
    assert times["p99"] is None and times["median"] <= times["p90"] <= times["max"]
    assert re.search(r" 8 +[\d.]+ +- +[\d.]+ +10 ", run.out)
    collbench.report.rename(collbench.folder / "stored.json")
    others = " ".join(
        f"--{name} {name}" for name in "html markdown junit gbench prometheus".split()
    )
    again = collbench(f"report stored.json {others} --csv -", None, None).expect(0)
    assert again.results[0]["time_us"] == times
    (row,) = csv.DictReader(again.out.splitlines())
    assert (float(row["p90_us"]), row["p99_us"]) == (pytest.approx(times["p90"], rel=1e-3), "")


def test_own_work_is_marked_in_pages_and_tables(collbench):
    line = "all_gather --shape 4x4 --dim 1 -n 1 --html a.html --markdown a.md --csv a.csv"
    work = "only move contiguous blocks"
    assert work in collbench(line).expect(0).results[0]["own_work"]
    counts = [
        (collbench.folder / f"a.{end}").read_text().count(work) for end in ("html", "md", "csv")
    ]
    assert counts == [2, 1, 1]
