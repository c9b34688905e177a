"""Teachers from the hub, through its own client and cache."""

import pytest
from huggingface_hub import constants, hf_hub_download

import toy_hub
from nearsay import InputError
from nearsay.fitting.encoder import Encoder
from nearsay.spaces.fit_options import Recipe
from toy_teacher import write_model

COPY, BASE = "someone/copy", "maker/base"
SETTINGS = {
    "modules.json": [{"type": "Transformer"}, {"type": "Pooling"}],
    "1_Pooling/config.json": {"pooling_mode_cls_token": True},
    "sentence_bert_config.json": {"max_seq_length": 77},
}


@pytest.fixture(autouse=True)
def models(hub, tmp_path):
    """An ONNX copy of a model, whose settings only its base has."""
    write_model(tmp_path / "base", SETTINGS)
    write_model(tmp_path / "copy", data="weights.bin")
    (tmp_path / "copy/README.md").write_text(f"---\nlicense: mit\nbase_model:\n  - '{BASE}'\n---\nA copy.")
    hub.models = {COPY: [tmp_path / "copy"], BASE: [tmp_path / "base"]}


def settings(encoder):
    return encoder.recipe.teacher_pooling, encoder.recipe.teacher_length, encoder.warnings


@pytest.mark.parametrize("cached", [[], ["README.md"], ["README.md", "tokenizer.json", "onnx/model.onnx"]])
def test_a_copy_takes_its_bases_settings_whatever_was_cached_and_then_needs_no_hub(hub, cached):
    for name in cached:
        hf_hub_download(COPY, name)
    first = Encoder(COPY)
    hub.is_down = True
    again = Encoder(COPY)
    assert settings(first) == settings(again) == ("cls", 77, [])
    assert first.fingerprint == again.fingerprint
    assert not [path for path in hub.asked if BASE in path and "onnx" in path]


def test_a_folder_takes_the_settings_of_a_base_on_the_hub_or_in_a_folder(hub, tmp_path):
    assert settings(Encoder(str(tmp_path / "copy"))) == ("cls", 77, [])
    hub.is_down = True
    (tmp_path / "copy/README.md").write_text("---\nbase_model: ../base\n---\n")
    assert settings(Encoder(str(tmp_path / "copy"))) == ("cls", 77, [])


def test_a_gated_base_gets_a_warning_that_a_flag_settles(hub):
    hub.gated.add(BASE)
    pooling, _, (warning,) = settings(Encoder(COPY))
    assert pooling == "mean" and "--teacher-pooling" in warning and f"{BASE!r} is gated" in warning
    assert settings(Encoder(COPY, Recipe(teacher_pooling="cls", teacher_length=77))) == ("cls", 77, [])


def test_a_recipe_gives_another_worker_the_same_model_though_the_hub_has_moved_on(hub, tmp_path, monkeypatch):
    first = Encoder(COPY)
    assert first.recipe.teacher_revision == toy_hub.commit_of(tmp_path / "copy")
    write_model(tmp_path / "newer", {"1_Pooling/config.json": {"pooling_mode": "max"}})
    hub.models[COPY].append(tmp_path / "newer")
    hub.gated.add(BASE)
    assert Encoder(COPY).recipe == first.recipe
    assert Encoder(COPY, Recipe(teacher_revision="main")).recipe.teacher_pooling == "max"
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "another cache"))
    assert Encoder(COPY, first.recipe).fingerprint == first.fingerprint
    hub.asked.clear()
    assert (Encoder(COPY, first.recipe).recipe, hub.asked) == (first.recipe, [])


def test_external_data_count_in_the_fingerprint_and_are_named_when_missing(hub, tmp_path):
    before, data = Encoder(COPY).fingerprint, tmp_path / "copy/onnx/weights.bin"
    assert Encoder(str(tmp_path / "copy")).fingerprint == before
    data.write_bytes(bytes(data.stat().st_size))
    assert Encoder(str(tmp_path / "copy")).fingerprint != before
    data.unlink()
    with pytest.raises(InputError, match=r"has no weights\.bin"):
        Encoder(str(tmp_path / "copy"))


@pytest.mark.parametrize(
    ("teacher", "revision", "message"),
    [
        (BASE, None, "is gated; accept its terms on the hub, and set HF_TOKEN"),
        ("models/absent", None, "neither a folder on the workers nor a model that the hub offers"),
        (COPY, "v9", "has no such revision"),
        ("someone/reranker", None, "is a classifier or a re-ranker"),
    ],
)
def test_a_model_that_cannot_be_had_is_told_why_before_its_weights_are_fetched(
    hub, tmp_path, teacher, revision, message
):
    hub.gated.add(BASE)
    write_model(tmp_path / "reranker", {"config.json": {"architectures": ["BertForSequenceClassification"]}})
    hub.models["someone/reranker"] = [tmp_path / "reranker"]
    with pytest.raises(InputError, match=message):
        Encoder(teacher, Recipe(teacher_revision=revision))
    assert not [path for path in hub.asked if path.endswith(".onnx")]
