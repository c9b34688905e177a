import zipfile
from collections import Counter

import pytest

from nearsay.errors import InputError
from nearsay.readers.lee import lee_pairs
from nearsay.readers.pairs import Pair, read_dataset, read_pairs
from nearsay.readers.rows import FileOptions

A, B, C = "A man is cooking.", "A man cooks, slowly.", "The dog runs."


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("d.csv", f'{A},"{B}",4.5\n{A},{C},\n{C},{A},0\n'),
        ("d.csv", f"{A};{B};4,5\n{A};{C};\n{C};{A};0\n"),
        ("d.csv", f"Ratings;;\n\nEins;Zwei;Note\n{A};{B};4,5\n{A};{C};\n{C};{A};0\n"),
        ("d.csv", f',Text 1,Text 2,votes\n0,{A},"{B}",4.5\n1,{A},{C},\n2,{C},{A},no\n'),
        (
            "d.txt",
            f"pair_ID\tsentence_A\tsentence_B\trelatedness_score\n1\t{A}\t{B}\t4.5\n2\t{A}\t{C}\n3\t{C}\t{A}\t0",
        ),
        (
            "d.csv",
            f"g\tf\t2012\t1\t4.5\t{A}\t{B}\ng\tf\t2015\t2\t\t{A}\t{C}\tx\ty\ng\tf\t2016\t3\t0\t{C}\t{A}\n",
        ),
        (
            "d.jsonl",
            f'{{"x":"{A}","y":"{B}","label":4.5}}\n{{"x":"{A}","y":"{C}"}}\n{{"x":"{C}","y":"{A}","label":false}}',
        ),
        ("d.json", f'[["{A}","{B}",4.5],["{A}","{C}",null],["{C}","{A}",0]]'),
    ],
)
def test_a_dataset_reads_the_same_in_any_layout(write, name, content):
    path = write(name, content)
    assert list(read_dataset([path])) == [Pair(A, B, 4.5, "d"), Pair(A, C, None, "d"), Pair(C, A, 0, "d")]
    assert [(pair.a, pair.b) for pair in read_pairs(path)] == [(A, B), (A, C), (C, A)]


@pytest.mark.parametrize("header", ["", "My pairs,\n,\n", "a,b\n", "Question1,Question2\n"])
def test_every_row_gives_a_pair_even_with_an_empty_text(write, header):
    pairs = read_pairs(write("p.csv", f"{header}{A},\n{A},{C}\n,{C}\n{C},{A}\n"))
    assert [(pair.a, pair.b) for pair in pairs] == [(A, ""), (A, C), ("", C), (C, A)]


@pytest.mark.parametrize("content", ["cat\tdog\t7.5\nscore\ttext\t1.0\n", "cat dog 7.5\nscore text 1.0\n"])
def test_a_list_of_word_pairs_loses_no_row_to_a_header(write, content):
    expected = [Pair("cat", "dog", 7.5, "w"), Pair("score", "text", 1, "w")]
    assert list(read_dataset([write("w.txt", content)])) == expected


def test_columns_go_by_name_or_number(write):
    path = write("d.csv", f"genre,same,x,y,note\nnews,Yes,{A},{C},ok\n")
    assert list(read_dataset([path], columns=["X", "4", "same", "1"])) == [Pair(A, C, 1, "news")]


def test_a_first_row_that_could_be_a_header_needs_the_option(write):
    path = write("p.csv", f"hello,hi\n{A},{C}\n")
    with pytest.raises(InputError, match=r"line 1: .*--header or --no-header"):
        list(read_pairs(path))
    assert len(list(read_pairs(path, options=FileOptions(header=False)))) == 2
    assert len(list(read_pairs(path, options=FileOptions(header=True)))) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"a,b,score\n{A},{C},high\n", "line 2: the score 'high'"),
        (f"a,b,score\n{A},{C},NaN\n", "line 2: the score 'NaN'"),
        (f"{A},{C},n/a\n{A},{C},1\n{C},{A},2\n", "line 1: the score 'n/a'"),
        (f"a,b,score\n{A},x\0,1\n", "line 2: .*NUL"),
        (f"a,b,score\n{A},{C},1\nTotal,,1\n", "line 3: .*totals"),
        (f"b,score\n{A},1\n", "two clear columns"),
        (f"a,b,x,y\n{A},{C},1,2\n", "no clear column of scores.*--columns"),
        (f"x,y,z,score\n{A},{A},{C},1\n", "two clear columns.*'x', 'y', 'z'.*--columns"),
        (f"{A},{C},1\n{A},{B},2\n{C},{A},3\n", "line 2: the row has 4 cells"),
    ],
)
def test_an_unclear_dataset_is_named_with_the_cause(write, content, message):
    with pytest.raises(InputError, match=message):
        list(read_dataset([write("d.csv", content)]))


def test_semeval_inputs_meet_their_scores(write):
    inputs = write("s/STS.input.news.txt", f'"{A}"\t{B}\n{A}\t{C}\n')
    others = [write("s/STS.gs.news.txt", "\n4.400\n"), write("s/STS.gs.ALL.txt", "1\n")]
    for paths in (["s"], [inputs], [*others, inputs]):
        assert list(read_dataset(paths)) == [Pair(f'"{A}"', B, None, "news"), Pair(A, C, 4.4, "news")]


@pytest.mark.parametrize(("scores", "message"), [("1\n", "ends after 1 lines"), ("1\n2\n3\n", "line 3: .*no pair")])
def test_semeval_scores_must_match_their_pairs_in_number(write, scores, message):
    write("s/STS.input.news.txt", f"{A}\t{B}\n{A}\t{C}\n")
    write("s/STS.gs.news.txt", scores)
    with pytest.raises(InputError, match=message):
        list(read_dataset(["s"]))


@pytest.mark.parametrize("matrix", ["1\t.2\t.3\n0\t1\t.4\n0\t0\t1\n", "1;0;0\n0,2;1;0\n0,3;0,4;1\n"])
def test_texts_and_a_matrix_give_each_pair_once(write, matrix):
    paths = [write("m.txt", matrix), write("t.txt", f"{A}\n{B}\n{C}\n")]
    assert list(read_dataset(paths)) == [Pair(A, B, 0.2, "t"), Pair(A, C, 0.3, "t"), Pair(B, C, 0.4, "t")]
    with pytest.raises(InputError, match="not a matrix of 2 by 2"):
        list(read_dataset([paths[0], write("t.txt", f"{A}\n{B}\n")]))


def test_lee_has_its_published_size():
    pairs = lee_pairs()
    texts = {text for pair in pairs for text in (pair.a, pair.b)}
    assert (len(texts), len({frozenset((pair.a, pair.b)) for pair in pairs})) == (50, 1225)
    assert pairs[0].a.startswith("The national executive of the strife-torn Democrats")
    assert pairs[0].b.startswith("Cash-strapped financial services group AMP")
    assert (pairs[0].score, pairs[0].subset) == (0.3, "lee")


@pytest.mark.parametrize(
    ("path", "sizes"),
    [
        ("sts2012/train", {"MSRpar": 750, "MSRvid": 750, "SMTeuroparl": 734}),
        ("sick", {"SICK_train": 4500, "SICK_trial": 500, "SICK_test_annotated": 4927}),
        ("stsb-multi-mt", {"stsb-de-dev": 1500, "stsb-ru-dev": 1500, "stsb-zh-dev": 1500}),
    ],
)
def test_published_datasets_have_their_published_sizes(published, path, sizes):
    assert Counter(pair.subset for pair in read_dataset([published / path]) if pair.score is not None) == sizes


def test_the_sts_benchmark_keeps_its_quotes(published):
    path = published / "stsbenchmark/sts-train.csv"
    rows = [line.split("\t") for line in path.read_text("utf-8").strip().split("\n")]
    assert list(read_dataset([path])) == [Pair(r[5].strip(), r[6].strip(), float(r[4]), "sts-train") for r in rows]


@pytest.mark.parametrize("label", ["My pairs", "Pairs to check:", "Exported from the ticket system on Monday"])
@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("score", ["", ",1"])
@pytest.mark.parametrize("count", [1, 3])
def test_a_label_above_pairs_with_no_header_is_passed_over_and_named(write, caplog, label, padded, score, count):
    path = write("p.csv", label + "," * padded * (1 + bool(score)) + f"\n{A},{C}{score}" * count)
    assert [(pair.a, pair.b) for pair in read_pairs(path)] == [(A, C)] * count
    assert f"p.csv line 1: passed over {label!r}" in caplog.text


def test_columns_chosen_among_several_are_named(write, caplog):
    assert list(read_dataset([write("d.csv", f"a,b,gold,rating\n{A},{C},1,2\n")])) == [Pair(A, C, 1, "d")]
    assert "read 'a', 'b', 'gold', of the columns" in caplog.text


def test_semeval_files_meet_inside_an_archive(write):
    with zipfile.ZipFile("s.zip", "w") as archive:
        archive.writestr("s/STS.input.news.txt", f"{A}\t{C}\n")
        archive.writestr("s/STS.gs.news.txt", "4\n")
    assert list(read_dataset(["s.zip"])) == [Pair(A, C, 4, "news")]
