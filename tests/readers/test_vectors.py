import gzip
import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from gensim_peer import datapath, load_vectors
from nearsay import limits
from nearsay.errors import InputError
from nearsay.readers.rows import FileOptions, Skipped
from nearsay.readers.vectors import BATCH_WORDS, read_vectors

VECTORS = {"new york": [0.5, -1], "café": [2, 0.25], "route 66": [1, 3], "\xa0": [0, 1], "2010": [4, 5]}
GLOVE = "".join(f"{word} {x} {y}\n" for word, (x, y) in VECTORS.items())


def read(path, **arguments):
    vectors, skipped = {}, []
    for item in read_vectors(path, **arguments):
        if isinstance(item, Skipped):
            skipped.append(item)
        else:
            assert item.vectors.dtype == np.float32
            vectors.update(zip(item.words, item.vectors.tolist(), strict=True))
    return vectors, skipped


def binary(vectors, end=b""):
    entries = (word + b" " + np.array(vector, "<f4").tobytes() + end for word, vector in vectors.items())
    return b"%d 2\n" % len(vectors) + b"".join(entries)


@pytest.mark.parametrize(
    "content",
    [
        GLOVE,
        "5 2\n" + GLOVE,
        ("5 2\n" + GLOVE).replace("\n", " \r\n\r\n").encode("utf-8-sig"),
        ("5 2\n" + GLOVE).encode("utf-16"),
        gzip.compress(GLOVE.encode()),
        "".join(f"{word}\t{x}\t{y}\n".replace(".", ",") for word, (x, y) in VECTORS.items()),
    ],
    ids=["no header", "header", "windows", "utf-16", "gzip", "tabs and decimal commas"],
)
def test_keys_and_numbers_come_back_as_written(write, content):
    assert read(write("v", content)) == (VECTORS, [])


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("euclidean_vectors.bin", {"binary": True}),
        ("lee_fasttext.vec", {}),
        ("test_glove.txt", {"no_header": True}),
    ],
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_vectors_agree_with_gensim(name, format):
    peer = load_vectors(datapath(name), **format)
    assert read(datapath(name)) == (dict(zip(peer.index_to_key, peer.vectors.tolist(), strict=True)), [])


@pytest.mark.parametrize("end", [b"", b"\n"])
def test_a_long_binary_file_comes_in_batches(write, end):
    numbers = np.random.default_rng(0).normal(size=(BATCH_WORDS + 1, 2)).astype(np.float32)
    words = [f"{number:0300}" for number in range(len(numbers))]
    batches = list(read_vectors(write("v.bin", binary(dict(zip(map(str.encode, words), numbers, strict=True)), end))))
    assert [batch.words for batch in batches] == [words[:-1], words[-1:]]
    assert np.array_equal(np.concatenate([batch.vectors for batch in batches]), numbers)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"caf\xc3 1 2", "UTF-8"),
        (b"x nan 2", "NaN"),
        (b"x 1e99 2", "Infinity"),
        (b"x\0 1 2", "NUL"),
        (b"x 1", "not a word and 2 numbers"),
        (b"x 0.25 0.5 0.75", "not a word and 2 numbers"),
    ],
)
def test_a_faulty_line_is_named_and_the_rest_are_kept(write, line, cause):
    vectors, [skipped] = read(write("v.vec", b"6 2\n" + line + b"\n" + GLOVE.encode()))
    assert (vectors, skipped.where) == (VECTORS, "v.vec line 2")
    assert cause in skipped.reason


def test_a_binary_key_in_another_encoding_is_named_or_read_with_the_option(write):
    path = write("v.bin", binary({b"caf\xe9": [1, 2], b"tea": [3, 4]}))
    vectors, [skipped] = read(path)
    assert (vectors, skipped.where) == ({"tea": [3, 4]}, "v.bin entry 1")
    assert read(path, options=FileOptions(encoding="latin-1")) == ({"café": [1, 2], "tea": [3, 4]}, [])


@pytest.mark.parametrize("count", [4, 999_999_999])
def test_a_wrong_count_is_named_and_its_remedy_works(write, count):
    path = write("v.vec", f"{count} 2\n{GLOVE}")
    with pytest.raises(InputError, match=f"header says {count:,} vectors, but the file has 5; .*--limit 5"):
        read(path)
    assert read(path, limit=5) == (VECTORS, [])
    assert list(read(path, limit=2)[0]) == ["new york", "café"]


def saved_array():
    np.save(file := io.BytesIO(), np.ones((2, 2)))
    return file.getvalue()


REFUSED = [
    (pickle.dumps(VECTORS), "pickle.*save_word2vec_format"),
    (saved_array(), "NumPy array"),
    ("5 3\n" + GLOVE, "header says 3 dimensions, but the vectors have 2"),
    (binary({b"a": [1, 2], b"b": [3, 4]})[:-3], "entry 2: .*cut short"),
    ("a" + " 1" * (limits.DIMENSIONS + 1), f"limit is 1 to {limits.DIMENSIONS:,}"),
    (b"1 99999999999\na \0\0\0\0", f"limit is 1 to {limits.DIMENSIONS:,}"),
    ("", "no vectors"),
    ("only some words\n", "no vectors"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_other_files_are_refused_with_what_to_do(write, content, message):
    with pytest.raises(InputError, match=message):
        read(write("v.model", content))


@pytest.mark.parametrize(
    ("name", "message"),
    [("lee_fasttext_new.bin", r"fastText model.*\.vec"), ("lee_fasttext.bin", r"fastText model's \.vec")],
)
def test_so_is_a_fasttext_model(write, name, message):
    with pytest.raises(InputError, match=message):
        read(write("v.model", Path(datapath(name)).read_bytes()))


def test_an_archive_gives_its_only_file_or_asks_which(write):
    with zipfile.ZipFile("v.zip", "w") as archive:
        archive.writestr("a.txt", GLOVE)
    assert read("v.zip") == (VECTORS, [])
    with zipfile.ZipFile("v.zip", "a") as archive:
        archive.writestr("b.txt", "b 1 2")
    with pytest.raises(InputError, match=r"holds 2 files; name one, such as v\.zip/a\.txt"):
        read("v.zip")
    assert read("v.zip/b.txt") == ({"b": [1, 2]}, [])
