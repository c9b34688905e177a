"""The built-in multilingual space, made from a tiny BERT that a loopback hub serves in the real one's place."""

import json
import threading

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import nearsay
import toy_hub
from awkward import PIECES
from nearsay.search.familiarity import Unfamiliar, unfamiliar_words
from nearsay.spaces.models import multilingual
from toy_models import TRANSLATIONS, write_transformer

INBOX = [
    "I want a refund", "Je veux changer mon adresse", "Ich ändere meine <b>Passwort</b>", "我的包裹",
    "parcel LX-4720", "parcel LX-7240",
]  # fmt: skip


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_transformer(tmp_path_factory.mktemp("multilingual") / "model")


@pytest.fixture(scope="module")
def site(fresh_for_module, model):
    """A deployment whose worker has the hub and an empty cache. It has not made the space yet."""
    with toy_hub.Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        hub.models[multilingual.MODEL] = [model]
        made = fresh_for_module()
        made.environment |= {
            "HF_ENDPOINT": hub.url,
            "HF_HUB_CACHE": str(made.folder / "cache"),
            "no_proxy": "127.0.0.1",
        }
        made.hub = hub
        made.start_worker()
        made.start("beat")
        made.client.corpora.add("inbox", INBOX).wait(120)
        yield made
        hub.shutdown()


@pytest.fixture(scope="module")
def inbox(site):
    """The first use is from SQL, by two jobs at once, after a use with no hub and one with the wrong files."""
    site.hub.is_down = True
    with pytest.raises(
        nearsay.NearsayError, match=r"cannot be downloaded .* `nearsay space import multilingual FOLDER`"
    ):
        site.client.indexes.build("inbox", corpus="inbox", space="multilingual").wait(120)
    broken = write_transformer(site.folder / "broken")
    (broken / "model.safetensors").write_bytes(b"cut short")
    assert "does not hold the model" in site.refusal("space", "import", "multilingual", broken)
    assert {space.name for space in site.client.spaces.list()} == {"default"}
    assert site.leftovers() == []

    site.hub.is_down = False
    builds = [json.dumps({"name": name, "corpus": "inbox", "space": "multilingual"}) for name in ("inbox", "other")]
    for row in site.sql(
        "SELECT nearsay.enqueue('index.build', each::jsonb) AS id FROM unnest(%s::text[]) each", builds
    ):
        assert site.client.jobs.get(row["id"]).wait(120)["space"] == "multilingual@1"
    return "inbox"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Je veux un remboursement", 0), ("ich eine RÜCKERSTATTUNG", 0), ("退款", 0), ("บ้าน", 1), ("my password", 2),
        ("passwrot", 2), ("พัสดุ lx4720", 4), ("LX-7240", 5),
    ],
)  # fmt: skip
def test_meaning_beats_language_and_codes_markup_and_typos_hold(site, inbox, query, expected):
    (hit,) = site.client.search(inbox, query, k=1).hits
    (row,) = site.sql("SELECT text, score FROM nearsay.search(%s, %s, k => 1)", inbox, query)
    assert hit.text == row["text"] == INBOX[expected]
    assert row["score"] == pytest.approx(hit.score, abs=2e-3)


@settings(max_examples=30)
@given(st.lists(st.sampled_from([*np.ravel(TRANSLATIONS), "ed", "ing", "x", " ", "7", "ñ", "語", "-"])).map("".join))
@example(" ".join(piece for piece in PIECES if "\0" not in piece))
def test_sql_composes_unseen_words_as_python_does(site, inbox, text):
    (row,) = site.sql("SELECT nearsay.embed(%s, %s)::real[] AS v", inbox, text)
    in_python = site.client.embed(inbox, text)
    assert (row["v"] is None) == (in_python is None)
    if in_python is not None:
        np.testing.assert_allclose(row["v"], in_python, atol=1e-5)


def test_it_is_made_once_stays_as_it_is_and_has_its_own_function_words(site, inbox):
    assert site.json("space", "build", "multilingual")["space"] == "multilingual@1"
    assert site.client.spaces.show("multilingual").parameters["source"] == multilingual.MODEL
    assert "is built in" in site.refusal("space", "build", "multilingual", "--corpus", "inbox")
    found = site.client.compare(
        "mon colis 7 b", "mon adresse", space="multilingual", measures=["sts-query"], explain=True
    )
    assert {match.word for match in found.explanations["sts-query"]} == {"colis", "7", "b"}


def test_only_words_without_pieces_are_unfamiliar_to_it(site, inbox):
    db = site.client._service.db
    assert unfamiliar_words(db, "multilingual", "meine Rückerstattung", "退款", "a") is None
    assert unfamiliar_words(db, "multilingual", "გამარჯობა") == Unfamiliar(["გამარჯობა"], None)
    assert unfamiliar_words(db, "default", "meine Rückerstattung").better_space == "multilingual"


def test_match_pairs_translations_in_it(site, inbox):
    for name, language in (("english", 0), ("chinese", 3)):
        site.client.corpora.add(name, [{"id": words[0], "text": words[language]} for words in TRANSLATIONS])
    found = site.json("match", "english", "chinese", "--space", "multilingual")
    assert [match["match_id"] for match in found] == [words[0] for words in TRANSLATIONS]
    assert site.client.matches.look_up("english", "chinese", record={"text": "密码"}, k=5)[0].match_id == "password"


def test_a_folder_gives_the_same_space_as_the_hub(site, inbox, fresh, model):
    other = fresh()
    other.start_worker()
    assert other.json("space", "import", "multilingual", model)["space"] == "multilingual@1"
    other.indexed("inbox", INBOX, space="multilingual")
    np.testing.assert_allclose(*(each.client.embed("inbox", "refunded 包裹") for each in (site, other)), atol=1e-5)


def test_passages_topics_and_fitting_use_it(site, inbox):
    rows = [
        {"text": f"{start} {word}", "subject": words[0]}
        for words in TRANSLATIONS[:3]
        for word in words
        for start in ("my", "mon", "meine")
    ]
    client = site.client
    client.corpora.add("pile", rows)
    client.indexes.build("articles", corpus="pile", space="multilingual", passages=True).wait(120)
    assert {hit.metadata["subject"] for hit in client.search("articles", "mon colis", k=15).hits} == {"parcel"}

    client.indexes.build("pile", corpus="pile", space="multilingual").wait(120)
    client.topics.find("pile", topics=3).wait(120)
    assert {frozenset(topic.words) for topic in client.topics.list("pile")} == {*map(frozenset, TRANSLATIONS[:3])}

    client.indexes.build(
        "fitted", corpus="pile", space="multilingual", fit=True, label="subject", teacher="none"
    ).wait()
    client.indexes.build("fitted", fit=True).wait(120)
    assert client.spaces.show("fitted@2").parameters["base"] == "multilingual@1"
    (row,) = site.sql("SELECT nearsay.embed('fitted', 'refunding 密码')::real[] AS v")
    np.testing.assert_allclose(row["v"], client.embed("fitted", "refunding 密码"), atol=1e-5)
    assert client.search("fitted", "refunding", k=1).hits[0].metadata["subject"] == "refund"


@pytest.mark.parametrize(
    ("texts", "is_named"),
    [
        (
            ["Mein Paket ist noch nicht angekommen", "Ich möchte meine Bestellung stornieren", "Where is my parcel"],
            True,
        ),
        (["พัสดุของฉันยังไม่มาถึง", "ฉันลืมรหัสผ่าน"], True),
        (["My café order never came", "José Müller cannot log in", "Zentro LX-4720 toner"], False),
    ],
)
def test_a_build_in_the_default_space_names_it_for_texts_that_are_not_english(client, name, texts, is_named):
    client.corpora.add(name, texts)
    warnings = client.indexes.build(name, corpus=name).wait(120)["warnings"]
    assert any("--space multilingual" in warning for warning in warnings) == is_named


def test_the_encoder_in_numpy_gives_the_outputs_of_the_transformers_package(model):
    transformers = pytest.importorskip("transformers", reason="needs the extra sentence-transformers")
    import torch

    ours, table = multilingual._loaded(model, np.array([0, 1]))
    theirs = transformers.BertModel.from_pretrained(model, add_pooling_layer=False)
    with torch.no_grad():
        expected = theirs(torch.tensor([[0, row, 1] for row in range(3, 60)])).last_hidden_state.numpy()
    pieces = table[3:60].astype(np.float32)
    np.testing.assert_allclose(ours.encode(pieces), expected.mean(axis=1), atol=5e-3)
    # Within the frame that it makes itself, a piece has its true output.
    np.testing.assert_allclose(ours.encode_within(pieces[:1], ours.usual_frame(pieces[:1])), expected[:1, 1], atol=5e-3)
