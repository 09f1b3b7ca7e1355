"""all_to_all_v with a table of what each member sends to each."""

import pytest
from harness import TRANSPORTS

CLEAN = "1,2,0\n0,0,0\n3000,1,1\n"
ID = "all_to_all_v/float32/none/12008/out/matrix=1,2,0;0,0,0;3000,1,1"


def listed(collbench, text, options=""):
    (collbench.folder / "m.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return collbench(f"all_to_all_v --matrix m.csv --list {options}", ranks=None)


@pytest.mark.parametrize("via", TRANSPORTS)
def test_each_member_gets_its_column(collbench, via):
    line = "all_to_all_v --matrix '1,2,0;0,0,0;3,1,1' --data rank"
    if collbench(f"{line} -n 1", via, 3).code == 6:
        pytest.skip("this transport has no all_to_all_v")
    assert collbench.dump(line, via, 3) == [
        ([0, 0, 0], [0, 2, 2, 2]),
        ([], [0, 0, 2]),
        ([2, 2, 2, 2, 2], [2]),
    ]


def test_large_blocks_and_their_gradient_are_checked_on_every_rank(collbench):
    line = "all_to_all_v --matrix '400000,2;0,70000' --backward -n 6"
    forward, backward = collbench(line).expect(0).results
    assert backward["qualifiers"]["matrix"] == "400000,0;2,70000"
    assert forward["elements_checked"] == backward["elements_checked"] == 6 * 470002
    for rank in (0, 1):
        run = collbench(f"{line} --inject bit_flip:rank={rank},call=4").expect(3)
        assert {error["rank"] for error in run.errors} == {rank}


def test_sizes_scale_the_matrix(collbench):
    assert listed(collbench, "1,3\n0,1", "--sizes 32,1K").expect(0).out.split() == [
        "all_to_all_v/float32/none/32/out/matrix=2,6;0,2",
        "all_to_all_v/float32/none/1024/out/matrix=64,192;0,64",
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", "   ").replace("\n", "\r"),
        "\ufeffTokens in March, 2026\n,,\n" + CLEAN + ",,\n\n",
        "rank0,rank1,rank2\n" + CLEAN,
        "0,1,2\n" + CLEAN,
        ",0,1,2\n0,1,2,0\n1,0,0,0\n2,3000,1,1\n",
        'from/to,1,2,3,\n1,1,2,,\n2,,,,\n3,"3,000",1.0,1,\n',
        "Sent;;;\n;to 0;to 1;to 2\nfrom 0;1;2;0\nfrom 1;0;0;0\nfrom 2;3000;1,0;1\n",
        "| | a | b | c |\n|-|-|-|-|\n| a | 1 | 2 | - |\n| b | 0 | 0 | 0 |\n| c | 3000 | 1 | 1 |",
        "# a comment\n      0  1  2\n0     1  2  0\n1     0  0  0\n2  3000  1  1\n",
        "1,2,0\n,,\n3000,1,1\n",
        ",0,8,16\n0,1,2,0\n8,0,0,0\n16,3000,1,1\n",
        "1.0e+00 2.0e+00 0.0e+00\n0 0 0\n3.000000e+03 1 1\n",
    ],
    ids=range(15),
)
def test_a_matrix_reads_the_same_however_it_was_saved(collbench, text):
    assert listed(collbench, text).expect(0).out.split() == [ID]


def test_a_blank_diagonal_is_no_heading(collbench):
    assert "matrix=0,1,2;1,0,5;2,6,0" in listed(collbench, ",1,2\n1,,5\n2,6,\n").expect(0).out


@pytest.mark.parametrize(
    "text,options,cause",
    [
        ("\n\n", "", "no rows"),
        ("1,2\n3\n", "", "line 2 has 1 column"),
        ("1,2,3\n4,5,6\n", "", "line 1 has 3 columns"),
        ("1,2\n3,-4\n", "", "line 2: a count of elements"),
        ("1;1.024\n3;4\n", "", "'1.024'"),
        ("0,0\n0,0\n", "", "no member sends anything"),
        (",a,b,Total\na,1,2,3\nb,1,1,2\nTotal,2,3,5\n", "", "holds totals"),
        (CLEAN, "--ranks 4", "3 rows, but a group has 4"),
        (CLEAN, "--placement in", "needs separate buffers"),
        ("1\n" * 3000, "", "at most 2048 rows"),
        ("a,b,Total\n0,5,5\n7,0,7\n7,5,12", "", "holds totals"),
        (",r0,r1\nr1,0,5\nr0,7,0", "", "in different orders"),
        ("0,5,5\n1,2,3", "", "line 1 has 3 columns"),
    ],
    ids=range(13),
)
def test_a_bad_matrix_is_refused_with_its_cause(collbench, text, options, cause):
    assert cause in listed(collbench, text, options).expect(2).err
