"""Files in the forms in which people's editors and shells save them."""

import json
import shutil
import subprocess

import pytest
from harness import ROOT

FORMS = {
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16, big end first": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "blank lines": lambda text: ("\n \n" + text.replace("\n", "\n\n").rstrip()).encode(),
}
REPORT = (ROOT / "tests/fixtures/report-1.json").read_text()
PROFILE = "# é\n[[tolerance]]\nrelative = 0.125\n"


@pytest.fixture(params=FORMS)
def save(request, collbench):
    return lambda name, text: (collbench.folder / name).write_bytes(FORMS[request.param](text))


def test_a_config_and_a_profile(collbench, save):
    save("config.toml", "sizes = '1.5K'\niters = 3\nprofile = 'profile.toml'\n")
    save("profile.toml", PROFILE)
    (result,) = collbench("all_reduce --config config.toml").expect(0).results
    assert (result["bytes"], result["calls"], result["tolerance"]) == (1536, 3, 0.125)


def test_a_report(collbench, save):
    save("old.json", REPORT)
    results = collbench("report old.json", None, None).expect(0).results
    assert [each["time_us"] for each in results] == [
        each["time_us"] for each in json.loads(REPORT)["results"]
    ]


@pytest.mark.parametrize("name", ["nccl-tests.log", "osu.log", "imb.log"])
def test_a_log_under_other_text(collbench, save, name):
    fixture = ROOT / "tests/fixtures" / name
    save("log", "Job 41 started on 3 nodes\n1 2 3\n" + fixture.read_text())
    expected = collbench(f"import {fixture} --ranks 2", None, None).expect(0).results
    assert collbench("import log --ranks 2", None, None).expect(0).results == expected


def test_lines_are_counted_from_the_first_blank_one(collbench):
    (collbench.folder / "c.toml").write_bytes(("\n" * 70_000 + "sizez = 8\n").encode("utf-16"))
    assert "c.toml:70001: unknown option" in collbench("all --config c.toml").expect(2).err


def test_an_empty_profile_has_no_rules(collbench):
    (collbench.folder / "p.toml").touch()
    collbench("all_reduce --sizes 8 -n 1 --profile p.toml").expect(0)


def test_a_locale_with_decimal_commas_changes_nothing(collbench):
    build = ["localedef", "-i", "de_DE", "-f", "UTF-8", collbench.folder / "de_DE.UTF-8"]
    if not shutil.which("localedef") or subprocess.run(build, capture_output=True).returncode != 0:
        pytest.skip("needs the locales package")
    env = {"LOCPATH": str(collbench.folder), "LC_ALL": "de_DE.UTF-8"}
    assert subprocess.check_output(["locale", "decimal_point"], env=env) == b",\n"
    (collbench.folder / "p.toml").write_text(PROFILE)
    run = collbench("all_reduce --sizes 1.5K -n 3 --profile p.toml --csv r.csv", env=env).expect(0)
    assert (run.results[0]["bytes"], run.results[0]["tolerance"]) == (1536, 0.125)
    assert (
        len({line.count(",") for line in (collbench.folder / "r.csv").read_text().splitlines()})
        == 1
    )


def test_a_decimal_comma_in_toml_is_refused_with_its_line(collbench):
    (collbench.folder / "p.toml").write_text(PROFILE.replace(".", ","))
    assert "p.toml:3: " in collbench("all_reduce --profile p.toml").expect(2).err
