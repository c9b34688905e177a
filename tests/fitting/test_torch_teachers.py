"""Teachers that only sentence-transformers can run."""

import sys
from importlib.util import find_spec

import numpy as np
import pytest

import toy_teacher
from nearsay import InputError
from nearsay.fitting.torch_encoder import load_encoder
from nearsay.spaces.fit_options import Recipe

TEXTS = [text["text"][: 5 + 3 * number] for number, text in enumerate(toy_teacher.tickets(20))]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A tiny random BERT with a Dense layer, and its folder, where an ONNX file leaves that layer out."""
    if not find_spec("sentence_transformers"):
        pytest.skip("needs the extra sentence-transformers")
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer
    from transformers import BertConfig, BertModel, BertTokenizer

    torch.manual_seed(0)
    bert, folder = tmp_path_factory.mktemp("bert"), tmp_path_factory.mktemp("model")
    words = ["[PAD]", "[CLS]", "[SEP]", "[MASK]", *toy_teacher.VOCABULARY]
    BertTokenizer(vocab={word: at for at, word in enumerate(words)}).save_pretrained(bert)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(bert)
    model = SentenceTransformer(modules=[Transformer(str(bert)), Pooling(16), Dense(16, 6)], device="cpu")
    toy_teacher.write_model(folder)
    model.save(str(folder), create_model_card=False)
    return model, folder


def test_the_vectors_are_those_of_sentence_transformers_and_flags_change_them(saved):
    model, folder = saved

    def agrees(flags, texts):
        vectors = load_encoder(str(folder), Recipe(**flags)).encode(TEXTS)
        return np.allclose(vectors, model.encode(texts, normalize_embeddings=True), atol=1e-5)

    assert agrees({}, TEXTS)
    assert agrees({"teacher_prompt": "help "}, [f"help {text}" for text in TEXTS])
    assert not agrees({"teacher_prompt": "help ", "teacher_pool_prompt": False}, [f"help {text}" for text in TEXTS])
    assert agrees({"teacher_length": 3}, [text.split()[0] for text in TEXTS])
    assert not agrees({"teacher_pooling": "max", "teacher_runtime": "torch"}, TEXTS)


def test_a_model_from_the_hub_is_downloaded_in_one_format_and_then_needs_no_hub(saved, hub):
    (saved[1] / "pytorch_model.bin").write_text("the same weights in an older format")
    hub.models["maker/dense"] = [saved[1]]
    first = load_encoder("maker/dense", Recipe())
    hub.is_down = True
    assert (first.recipe.teacher_runtime, first.dimensions) == ("torch", 6)
    assert {load_encoder("maker/dense", each).fingerprint for each in (first.recipe, Recipe())} == {first.fingerprint}
    assert not [path for path in hub.asked if path.endswith("pytorch_model.bin")]


def test_a_worker_fits_a_space_to_it(client, saved, name):
    client.corpora.add(name, toy_teacher.tickets(40))
    result = client.spaces.build(name, corpus=name, method="fit", teacher=saved[1]).wait(120)
    assert (result["encoded"], result["teacher_runtime"], result["teacher_pooling"]) == (40, "torch", "own")


def test_without_the_extra_the_message_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match=r"has no model\.onnx.*extra `sentence-transformers`"):
        load_encoder(str(tmp_path), Recipe())
