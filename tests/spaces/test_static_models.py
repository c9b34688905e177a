"""Static models as spaces, against the output of the package that wrote them."""

import numpy as np
import pytest
from safetensors.numpy import save_file

from nearsay import InputError
from nearsay.search.familiarity import unfamiliar_words
from toy_models import KINDS, SENTENCES, static_model, write_transformer

# The models have no whole piece for most of these words.
TEXTS = [*SENTENCES, "Unpaid parcels arriving", "repayments", "пришел мой приказ", "a redelivered mess"]


def unit(vector):
    return vector / np.linalg.norm(vector)


def check_agrees(live, name, source, model):
    live.client.spaces.import_file(name, source).wait(120)
    live.indexed(name, SENTENCES, space=name)
    for text in TEXTS:
        expected = unit(model.encode(text))
        np.testing.assert_allclose(live.client.embed(name, text), expected, atol=1e-4, err_msg=text)
        (row,) = live.sql("SELECT nearsay.embed(%s, %s)::real[] AS v", name, text)
        np.testing.assert_allclose(row["v"], expected, atol=1e-4, err_msg=text)


@pytest.mark.parametrize("kind", KINDS)
def test_python_and_sql_give_the_vectors_that_model2vec_gives(live, name, tmp_path, kind):
    model = static_model(kind)
    model.save_pretrained(tmp_path)
    check_agrees(live, name, tmp_path, model)


def test_a_model_from_the_hub_may_share_rows_and_weigh_its_pieces(live, name, tmp_path, hub):
    from model2vec import StaticModel

    plain, rng = static_model("unigram"), np.random.default_rng(1)
    size = len(plain.embedding)
    mapping, weights = rng.integers(30, size=size), rng.uniform(0.1, 2, size).astype(np.float32)
    model = StaticModel(plain.embedding[:30].copy(), plain.tokenizer, weights=weights, token_mapping=mapping)
    model.save_pretrained(tmp_path / "model")
    hub.models["maker/static"] = [tmp_path / "model"]
    check_agrees(live, name, "maker/static", model)
    hub.is_down = True
    assert live.client.spaces.import_file(name, "maker/static").wait(120)["space"] == f"{name}@2"


def test_a_sentence_transformers_model_is_read_as_that_package_reads_it(live, name, tmp_path):
    package = pytest.importorskip("sentence_transformers", reason="needs the extra sentence-transformers")
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    plain = static_model("wordpiece")
    model = package.SentenceTransformer(modules=[StaticEmbedding(plain.tokenizer, plain.embedding.copy())])
    model.save(str(tmp_path), create_model_card=False)
    check_agrees(live, name, tmp_path, model)


def test_a_model_tells_codes_apart_corrects_typos_and_can_be_fitted(live, name, tmp_path):
    static_model("wordpiece").save_pretrained(tmp_path)
    assert "the vectors' lengths" in live.run("space", "import", name, tmp_path).stdout
    texts = [{"text": text, "team": at % 2} for at, text in enumerate([*SENTENCES, "order 1234", "order 4321"])]
    live.client.corpora.add(name, texts)
    fit = {"fit": True, "label": "team", "teacher": "none"}
    for index, options in ((name, {}), (f"{name}-fit", fit)):
        live.client.indexes.build(index, corpus=name, space=name, **options).wait(120)
        assert live.client.search(index, "order 4321", k=1).hits[0].text == "order 4321"
        assert live.client.search(index, "adrress").corrections == {"adrress": "address"}
        # The model has no piece for Georgian, but such a word still matches itself.
        assert live.client.compare("გამარჯობა", "გამარჯობა", space=index).scores["blend"] == pytest.approx(1)
        assert unfamiliar_words(live.client._service.db, index, "мой приказ", "გამარჯობა").words == ["გამარჯობა"]
    assert live.client.spaces.show(f"{name}-fit").parameters["base"] == f"{name}@1"


def test_what_is_no_static_model_is_refused_with_the_cause(client, name, tmp_path, hub):
    def refusal(source, **options):
        with pytest.raises(InputError) as raised:
            client.spaces.import_file(name, source, **options)
        return str(raised.value)

    assert "a transformer can teach a space instead" in refusal(write_transformer(tmp_path / "bert"))
    static_model("unigram").save_pretrained(folder := tmp_path / "model")
    assert "only --weights and --stop-words apply" in refusal(folder, limit=5)
    save_file({"embeddings": np.ones((3, 4), np.float32)}, folder / "model.safetensors")
    assert "its table only 3" in refusal(folder)
    (folder / "model.safetensors").write_bytes(b"cut short")
    assert "get it again" in refusal(folder)
    (folder / "tokenizer.json").unlink()
    assert "it has no tokenizer.json" in refusal(folder)
    assert "check its name" in refusal("maker/missing")
    hub.is_down = True
    assert "give its folder instead" in refusal("maker/static")
    assert name not in [space.name for space in client.spaces.list()]
