"""Importing and exporting vectors."""

import gzip
import pickle

import numpy as np
import pytest

import nearsay
import toy
from gensim_peer import datapath, load_vectors

VECTORS = {"new york": [0.1, -2.5e-7, 3], "Apple": [1, 0, 0], "apple": [0, 1, 0], "NASA": [0, 0, 2], "été": [1, 1, 1]}


@pytest.fixture(scope="module")
def imported(client, tmp_path_factory):
    client.spaces.import_file("cased", toy.write_vectors(tmp_path_factory.mktemp("cased") / "v.txt", VECTORS)).wait(60)
    return "cased"


def as_lists(vectors):
    return {word: np.float32(vector).tolist() for word, vector in vectors.items()}


@pytest.mark.parametrize("file", ["out.txt", "out.bin", "out.vec.gz", "out.bin.bz2"])
def test_an_export_loads_in_gensim_and_imports_back_unchanged(live, imported, name, stored, tmp_path, file):
    live.client.spaces.export(imported, tmp_path / file)
    assert [path.name for path in tmp_path.iterdir()] == [file]
    peer = load_vectors(str(tmp_path / file), binary=".bin" in file)
    assert [key.split() for key in peer.index_to_key] == [word.split() for word in VECTORS]
    assert peer.vectors.tolist() == [*as_lists(VECTORS).values()]
    live.client.spaces.import_file(name, tmp_path / file).wait(60)
    assert as_lists(stored(live, name)) == as_lists(VECTORS)


def test_the_export_command_writes_every_word_or_says_why_not(live, imported, tmp_path):
    words = live.json("space", "export", "default", tmp_path / "all", "--format", "word2vec-binary")["words"]
    assert len(load_vectors(str(tmp_path / "all"), binary=True)) == words > 5000
    for path, message in ((tmp_path / "missing" / "out.txt", "cannot write"), (tmp_path, "not a regular file")):
        with pytest.raises(nearsay.InputError, match=message):
            live.client.spaces.export(imported, path)


def test_an_export_over_a_file_keeps_its_mode_and_its_links(live, imported, tmp_path):
    path, link = tmp_path / "private.txt", tmp_path / "link.txt"
    path.touch(0o600)
    link.symlink_to(path)
    live.client.spaces.export(imported, link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, path.read_bytes()[:4]) == (True, 0o600, b"5 3\n")


def test_lower_cased_text_prefers_the_lower_case_key_and_else_finds_the_cased_one(client, imported):
    pairs = [("APPLE", "été"), ("apple", "nasa"), ("Apple nasa", "nasa")]
    scores = [
        result.scores["centroid"] for result in client.compare_pairs(pairs, measures=["centroid"], space=imported)
    ]
    assert scores == pytest.approx([3**-0.5, 0, 2 / 5**0.5], abs=1e-5)
    assert client.spaces.neighbours(imported, "Apple", 2)[1].word != "NASA"
    assert client.spaces.neighbours(imported, "new york", 1)[0].word == "NASA"


def test_a_broken_line_is_named_and_the_weights_are_explained(live, name, stored, tmp_path):
    (tmp_path / "glove.gz").write_bytes(gzip.compress(b"cat 3 4\nbr\xff\xfeken 1 2\ndog 0 2\nlate 1 1\n"))
    done = live.run("space", "import", name, tmp_path / "glove.gz", "--limit", 3, "--normalise")
    assert "line 2: the word is not valid UTF-8" in done.stderr
    assert "its weights come from idf, counted in the index or the texts being scored" in done.stdout
    assert as_lists(stored(live, name)) == as_lists({"cat": [0.6, 0.8], "dog": [0, 1]})


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"3 2\ncat 3 4\ndog 0 2\n", "says 3 vectors, but the file has 2"), (pickle.dumps(VECTORS), "pickle")],
)
def test_an_unsound_file_is_refused_and_makes_no_job(live, name, tmp_path, data, message):
    (tmp_path / "vectors").write_bytes(data)
    with pytest.raises(nearsay.InputError, match=message):
        live.client.spaces.import_file(name, tmp_path / "vectors")
    assert live.sql("SELECT FROM nearsay.jobs WHERE arguments ->> 'name' = %s", name) == []


@pytest.mark.parametrize(
    ("file", "format"),
    [("test_glove.txt", {"no_header": True}), ("lee_fasttext.vec", {}), ("euclidean_vectors.bin", {"binary": True})],
)
def test_an_import_stores_what_gensim_reads(live, name, stored, file, format):
    live.client.spaces.import_file(name, datapath(file), limit=50).wait(60)
    peer = load_vectors(datapath(file), **format)
    assert as_lists(stored(live, name)) == {key: peer[key].tolist() for key in peer.index_to_key[:50]}


def test_an_imported_space_cannot_be_built_again(client, imported):
    with pytest.raises(nearsay.InputError, match="was imported"):
        client.spaces.build(imported)
