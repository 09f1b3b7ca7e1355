import pytest
from harness import ROOT

PROFILE = """\
[[Unsupported]]
DTypes = ["FP64"]

[[skip]]
cases = ["BROADCAST/*", "nothing/*"]
reason = "no <broadcast> here"

[[skip]]
cases = "*"
reason = "only on large MPI runs"
transport = "mpi"
ranks = ">=8"

[[expect-failure]]
cases = "all_reduce/int32/*"
reason = "a known fault"
ranks = 2

[[tolerance]]
cases = "reduce/*"
relative = 1e-6

[[tolerance]]
relative = 0.001
"""


def save(collbench, text, name="file.toml"):
    (collbench.folder / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    return name


def test_a_profile_as_people_save_it(collbench):
    line = "all_reduce,broadcast -d float32,float64,int32 --sizes 64 -n 2 --inject bit_flip:call=99"
    run = collbench(f"{line} --profile {save(collbench, PROFILE)}").expect(6)
    assert [(result["status"], result["reason"][:22]) for result in run.results] == [
        ("pass", "the injected fault cha"),
        ("skipped", "the profile lists this"),
        ("pass", "it passed, though expe"),
        ("skipped", "no <broadcast> here"),
        ("skipped", "the profile lists this"),
        ("skipped", "no <broadcast> here"),
    ]
    assert "file.toml:5: 'nothing/*' matches no case" in run.report["warnings"]


def test_expected_failures_and_tolerances(collbench):
    line = f"--sizes 256 -n 2 --profile {save(collbench, PROFILE)} --inject"
    run = collbench(f"all_reduce -d int32 {line} bit_flip").expect(6)
    assert run.results[0]["reason"] == "it failed as expected: a known fault"
    collbench(f"all_reduce -d int32 {line} bit_flip", ranks=3).expect(3)
    run = collbench(f"all_reduce,reduce --data ordinal,random {line} precision").expect(3)
    assert [(result["tolerance"], result["status"]) for result in run.results] == [
        (0.001, "pass"),
        (0.001, "wrong"),  # Within tolerance, but the replicas differ.
        (1e-6, "wrong"),
        (1e-6, "wrong"),
    ]


@pytest.mark.parametrize(
    "option,text,message",
    [
        ("profile", "\n[[skip]\n", "file.toml:2: "),
        ("profile", "[[skipp]]\n", "file.toml:1: unknown section 'skipp'; did you mean 'skip'"),
        ("profile", "[[skip]]\ncases = '*'\n", "file.toml:2: this [[skip]] needs a reason"),
        ("profile", "[unsupported]\n\ndtypes = ['fp33']\n", "file.toml:3: unknown dtype"),
        ("profile", "[[tolerance]]\nrelative = 2\n", "file.toml:2: relative must be"),
        ("profile", "[[skip]]\nversion = 'new'\n", "file.toml:2: cannot read 'new'"),
        ("config", "iters = 3\nsizez = 8\n", "file.toml:2: unknown option 'sizez'; did you mean"),
        ("config", "\n\nsizes = '8:1Q'\n", "file.toml:3: --sizes: cannot read"),
        ("config", "iters = [1, 2]\n", "file.toml:1: iters takes one value"),
        ("config", "collective = 'all_reduse'\n", "file.toml:1: unknown collective"),
        ("config", "[run]\niters = 1\n", "file.toml:1: a config has only keys"),
    ],
)
def test_a_mistake_is_reported_with_its_line(collbench, option, text, message):
    assert message in collbench(f"all_reduce --{option} {save(collbench, text)}").expect(2).err


def test_a_config_gives_any_option_and_the_command_line_wins(collbench):
    text = "Collective = 'AllReduce'\nSIZES = [8, '1K']\ngroups = [[1], [0]]\nin_flight = 2\n"
    name = save(collbench, text + "dtype = 'int8'\nlist = true\nbackward = false\n")
    assert collbench(f"--config {name} -d half").expect(0).out.split() == [
        "all_reduce/float16/sum/8/out/groups=1;0/in_flight=2",
        "all_reduce/float16/sum/1024/out/groups=1;0/in_flight=2",
    ]


def test_the_example_config(collbench):
    assert len(collbench(f"--config {ROOT}/examples/sweep.toml").expect(0).results) == 24
