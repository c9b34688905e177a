import json
import os
import subprocess
import sys

import numpy as np
import onnx
import pyarrow
import pytest
from pyarrow import parquet

import toy_teacher
from nearsay import InputError
from nearsay.fitting.encoder import Encoder
from nearsay.readers.embeddings import read_embeddings, unit_vectors
from nearsay.spaces import teachers
from nearsay.spaces.fit_options import Recipe

TEXTS = ["apple help today lake", "song", "ocean paper", "nurse again", ""]
POOLING = "1_Pooling/config.json"


def unit(vector):
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        ({}, lambda tokens: tokens.mean(axis=0)),
        ({POOLING: {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}}, lambda tokens: tokens[0]),
        ({POOLING: {"pooling_mode_max_tokens": True, "include_prompt": True}}, lambda tokens: tokens.max(axis=0)),
        ({POOLING: {"pooling_mode": "lasttoken"}}, lambda tokens: tokens[-1]),
        ({POOLING: {"pooling_mode_weightedmean_tokens": True}}, lambda t: np.arange(1, len(t) + 1) @ t),
        ({"sentence_bert_config.json": {"max_seq_length": 2}}, lambda tokens: tokens[:2].mean(axis=0)),
        ({"tokenizer_config.json": {"model_max_length": 3}}, lambda tokens: tokens[:3].mean(axis=0)),
    ],
)
def test_a_model_is_pooled_and_cut_short_as_its_files_say(tmp_path, settings, pool):
    vectors = Encoder(toy_teacher.write_model(tmp_path, settings)).encode(TEXTS)
    expected = [unit(pool(toy_teacher.token_vectors(text))) for text in TEXTS[:-1]]
    assert vectors == pytest.approx(np.array([*expected, np.zeros(8)]), abs=1e-6)


PROMPTED = {"config_sentence_transformers.json": {"prompts": {"q": "help today "}, "default_prompt_name": "q"}}
UNPOOLED = PROMPTED | {POOLING: {"pooling_mode": "mean", "include_prompt": False}}
LOWER = {"sentence_bert_config.json": {"do_lower_case": True}}


@pytest.mark.parametrize(
    ("settings", "flags", "read"),
    [
        (LOWER, {}, "apple lake"),
        (LOWER, {"teacher_lower_case": False}, "unknown lake"),
        (PROMPTED, {}, "help today unknown lake"),
        (PROMPTED, {"teacher_prompt": ""}, "unknown lake"),
        (UNPOOLED, {}, "unknown lake"),
        (UNPOOLED, {"teacher_pool_prompt": True, "teacher_length": 3}, "help today unknown"),
        ({}, {"teacher_prompt": "song ", "teacher_pooling": "CLS"}, "song"),
    ],
)
def test_case_and_prompt_follow_the_files_unless_a_flag_overrides_them(tmp_path, settings, flags, read):
    encoder = Encoder(toy_teacher.write_model(tmp_path, settings), Recipe(**flags))
    assert encoder.encode(["APPLE lake"])[0] == pytest.approx(unit(np.array(toy_teacher.embedding(read))), abs=1e-6)


def test_a_graph_that_pools_by_itself_is_used_as_it_is_unless_a_pooling_is_named(tmp_path):
    model = onnx.load(path := f"{toy_teacher.write_model(tmp_path)}/onnx/model.onnx")
    pool = onnx.helper.make_node("ReduceMax", ["last_hidden_state"], ["sentence_embedding"], axes=[1], keepdims=0)
    model.graph.node.append(pool)
    model.graph.output.append(onnx.helper.make_tensor_value_info("sentence_embedding", 1, ["texts", 8]))
    onnx.save(model, path)
    own, tokens = Encoder(str(tmp_path)), toy_teacher.token_vectors("apple lake")
    assert (own.recipe.teacher_pooling, own.warnings) == ("own", [])
    for recipe, expected in ((own.recipe, tokens.max(axis=0)), (Recipe(teacher_pooling="cls"), tokens[0])):
        assert Encoder(str(tmp_path), recipe).encode(["apple lake"])[0] == pytest.approx(unit(expected), abs=1e-6)


def test_a_classifier_or_a_reranker_is_refused(tmp_path):
    classifier = {"config.json": {"architectures": ["BertForSequenceClassification"]}}
    for name, made in {"declared": {"settings": classifier}, "bare": {"output": "logits"}}.items():
        with pytest.raises(InputError, match="is a classifier or a re-ranker"):
            Encoder(toy_teacher.write_model(tmp_path / name, **made))
    assert Encoder(toy_teacher.write_model(tmp_path / "pooled", classifier | {POOLING: {}})).dimensions == 8


def test_without_onnxruntime_only_a_teacher_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"needs onnxruntime.*--teacher none"):
        Encoder(teachers.DEFAULT)


def test_a_fingerprint_follows_the_settings_and_not_the_folder(tmp_path):
    settings = {"a": {}, "b": {}, "c": {POOLING: {"pooling_mode": "cls"}}, "d": LOWER}
    a, b, *others = (
        Encoder(toy_teacher.write_model(tmp_path / name, each)).fingerprint for name, each in settings.items()
    )
    assert a == b and len({a, *others}) == 3


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("onnx/model.onnx", None, "has no model.onnx"),
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("onnx/model.onnx", "version https://git-lfs", "does not run as a sentence encoder"),
        ("tokenizer.json", "{", "does not run as a sentence encoder"),
        ("modules.json", '[{"type": "sentence_transformers.models.Dense"}]', "leaves out its Dense layer"),
    ],
)
def test_a_folder_that_is_no_model_gets_one_line(tmp_path, file, content, cause):
    folder = toy_teacher.write_model(tmp_path)
    (tmp_path / file).write_text(content) if content else (tmp_path / file).unlink()
    with pytest.raises(InputError, match=cause) as refused:
        Encoder(folder)
    assert "\n" not in str(refused.value)


def test_with_no_network_the_message_names_the_other_ways(tmp_path):
    program = f"from nearsay.fitting.encoder import Encoder; Encoder({teachers.DEFAULT!r})"
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    line = subprocess.run([sys.executable, "-c", program], env=offline, capture_output=True, text=True).stderr.strip()
    assert "cannot be downloaded" in line
    assert line.endswith("a folder that holds tokenizer.json and model.onnx, or use --teacher none with --label")


def test_the_default_teacher_takes_its_length_from_the_model_that_it_copies():
    try:
        encoder = Encoder(teachers.DEFAULT, threads=1)
    except InputError as error:
        if "cannot be downloaded" not in str(error):
            raise
        pytest.skip("needs the Hugging Face hub")
    asked, same, other = encoder.encode(["my card never came", "the card has not arrived", "what is the euro rate"])
    assert (encoder.recipe.teacher_length, encoder.recipe.teacher_pooling, encoder.dimensions) == (256, "mean", 384)
    assert (len(encoder.recipe.teacher_revision), encoder.warnings) == (40, [])
    assert asked @ same > 0.6 > 0.2 > asked @ other


def test_embeddings_read_alike_from_each_kind_of_file(tmp_path):
    rows = [{"id": 7, "embedding": [3.0, 4.0]}, {"id": 8, "embedding": None}, {"id": 9, "embedding": [0.0, -2.0]}]
    parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "a.parquet")
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "a.csv").write_text('ticket_id,ada\n7,"[3,4]"\n8,\n9,"{0,-2}"\n')
    for file in tmp_path.iterdir():
        found = {text_id: vector.tolist() for text_id, vector in unit_vectors(read_embeddings(file))}
        assert found == {"7": pytest.approx([0.6, 0.8]), "9": [0, -1]}


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ('{"id": "b", "vector": [1, 2, 3]}', "line 2: the vector of id 'b' has 3 dimensions, and those before it 2"),
        ('{"id": "b", "vector": [1, NaN]}', "line 2: the vector of id 'b' holds NaN"),
        ('{"id": "b", "vector": [1, null]}', "holds NaN, infinity or a null"),
        ('{"id": "b", "vector": [0, 0]}', "is all zeros"),
        ('{"id": "b", "vector": "a text"}', "is not a list of 2 to 4,096 numbers"),
        ('{"id": "b", "vector": [[1, 2], [3]]}', "is not a list"),
        ('{"vector": [1, 2]}', "line 2: the id is missing"),
    ],
)
def test_a_faulty_embedding_is_named_with_its_line(tmp_path, second, cause):
    (tmp_path / "a.jsonl").write_text(f'{{"id": "a", "vector": [1, 2]}}\n{second}\n')
    with pytest.raises(InputError, match=cause):
        list(unit_vectors(read_embeddings(tmp_path / "a.jsonl")))
