"""Each analysis in two runtimes."""

import random
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import toy
from awkward import PIECES
from nearsay.analysis.analyser import Analyser
from nearsay.package_files import WORDLLAMA
from reference import told_apart

SAMPLES = [
    "Café déjà vu", unicodedata.normalize("NFD", "Café déjà vu"), "İSTANBUL ısı Işık", "ΟΔΥΣΣΕΎΣ οδός", "हिन्दी भाषा",
    "我的卡还没到", "カード届かない", "👍🏽 ❤️ 👨‍👩‍👧",
    "hasn't hasn’t John's 'quoted' l'été", "zq9x17 ＡＢＣ ﬁne ½", "3.5 1,000 e.g.",
    "card1", "fee2", "the", "x" * 150, "Straße ẞ", "soft\u00adhyphen", "\U0001e4d0\u0301", "!!!",
    "LX-M4720DW", "10/100 -50", "C++ C#", "Zentro™", "<p class='a'>cr&egrave;me</p>", "مُحَمَّد",
    "ยังไม่ได้รับพัสดุ", "Laufschuhe unrefundable", "32GB K.L.P.",
]  # fmt: skip
texts = st.lists(st.sampled_from(SAMPLES) | st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=8)).map(
    " ".join
)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_sql_tokenises_every_code_point_as_python_does(live, version):
    points = [chr(point) for point in range(1, sys.maxunicode + 1) if not 0xD800 <= point <= 0xDFFF]
    # The private and empty planes are all alike, so a sample of them will do.
    points = [c for at, c in enumerate(points) if at < 0x32000 or 0xDF000 < at < 0xE0000 or at % 997 == 0]
    if version == 3:
        # It differs from the second analysis only in the alphabets and in the scripts without spaces.
        points = [c for at, c in enumerate(points) if at < 0x1000 or 0x2600 < at < 0x3200 or at % 37 == 0]
    lines = ["".join(f"A{c}b " for c in points[start : start + 100]) for start in range(0, len(points), 100)]
    rng = random.Random(0)
    lines += ["".join(rng.choices("nNt'’.,13 é\u0301", k=60)) for _ in range(100)]
    lines += ["".join(rng.choices("nNt'.,13 _-", k=60)) for _ in range(100)]
    for some in (PIECES, PIECES[:22], [*"ab19 -/+#.", "abcde"], PIECES[-24:]):
        lines += ["".join(rng.choices(some, k=20)) for _ in range(1000)]
    for some in ("我的包裹还没有到想申请退款", "荷物がまだ届いていませんカードー気", "ยังไม่ได้รับพัสดุเลยครับน้ำ"):
        lines += [some * 20, *("".join(rng.choices(some, k=12)) for _ in range(50))]
    with live.connect(options="-c search_path=nearsay") as sql:
        rows = sql.execute(
            "SELECT _tokens(line, %s) AS tokens FROM unnest(%s::text[]) line", (version, lines)
        ).fetchall()
    for line, row in zip(lines, rows, strict=True):
        assert row["tokens"] == Analyser(version).tokens(line), line


@pytest.fixture(scope="module", params=["default@1", "default@2", "default@3", "imported"])
def index(request, live, tmp_path_factory):
    name = f"embed-{request.param.replace('@', '')}"
    if request.param == "imported":
        path = toy.write_vectors(tmp_path_factory.mktemp("embed") / "toy.vec", toy.vectors(dimensions=300))
        live.client.spaces.import_file(name, path)
    live.indexed(name, [*SAMPLES[:4], "card1 fee2"], space=name if request.param == "imported" else request.param)
    with live.connect() as connection:
        yield name, connection


@settings(max_examples=50)
@given(text=texts, measure=st.sampled_from([None, "centroid", "idf-centroid"]))
@example(text=" ".join(SAMPLES), measure=None)
@example(text="", measure=None)
def test_sql_embeds_as_python_does(client, index, text, measure):
    name, connection = index
    in_sql = connection.execute("SELECT nearsay.embed(%s, %s, %s)::real[] AS v", (name, text, measure)).fetchone()["v"]
    in_python = client.embed(name, text, measure)
    assert (in_sql is None) == (in_python is None)
    if in_sql is not None:
        np.testing.assert_allclose(in_sql, in_python, atol=1e-5)
        assert np.linalg.norm(in_python) == pytest.approx(1, abs=1e-5)


def test_a_text_stored_among_others_has_the_vector_it_has_alone(live, index):
    name, _ = index
    rows = live.sql("SELECT text, idf_centroid::real[] AS v FROM nearsay.text_vectors WHERE index = %s", name)
    assert len(rows) == 5
    for row in rows:
        np.testing.assert_allclose(row["v"], live.client.embed(name, row["text"], "idf-centroid"), atol=1e-3)


@pytest.mark.parametrize("version", [1, 2])
def test_the_default_space_composes_words_as_its_own_tokenizer_does(live, name, version):
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    pieces, weights = WORDLLAMA.files()
    tokenizer = Tokenizer.from_file(str(pieces))
    table = load_file(weights)["embedding.weight"].astype(np.float32)
    live.indexed(name, ["a text"], space=f"default@{version}")
    for word in Analyser(version).tokens(" ".join(SAMPLES) + " unrefundable chargebacks"):
        expected = table[tokenizer.encode(word, add_special_tokens=False).ids].sum(axis=0)
        expected = np.array(told_apart(word, expected.tolist())) if version == 2 else expected
        np.testing.assert_allclose(live.client.embed(name, word), expected / np.linalg.norm(expected), atol=1e-5)
