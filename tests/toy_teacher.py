"""A tiny ONNX sentence encoder, and made-up tickets whose subjects it knows and the default space does not."""

import json
import random

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save
from tokenizers import Tokenizer, models, pre_tokenizers

# Each team's words have nothing in common in English.
TEAMS = {
    "red": ["apple", "river", "engine", "music", "winter", "doctor"],
    "green": ["orange", "lake", "motor", "song", "summer", "nurse"],
    "blue": ["lemon", "ocean", "machine", "melody", "autumn", "surgeon"],
}
FILLERS = ["please", "help", "today", "order", "account", "problem", "thanks", "again", "window", "paper", "street"]
VOCABULARY = ["[UNK]", *(word for words in TEAMS.values() for word in words), *FILLERS]
TABLE = np.random.default_rng(0).normal(scale=0.02, size=(len(VOCABULARY), 8)).astype(np.float32)
TABLE[1 + np.arange(18), np.arange(18) // 6] += 1


def tickets(count, seed=0):
    rng, teams = random.Random(seed), [*TEAMS]
    made = []
    for number in range(count):
        words = [rng.choice(TEAMS[teams[number % 3]]), *rng.sample(FILLERS, 4)]
        made.append({"id": f"s{seed}-{number}", "text": " ".join(rng.sample(words, 5)), "team": teams[number % 3]})
    return made


def token_vectors(text):
    return TABLE[[VOCABULARY.index(word) if word in VOCABULARY else 0 for word in text.split()]]


def embedding(text):
    return token_vectors(text).mean(axis=0).tolist()


def write_model(folder, settings=None, output="last_hidden_state", data=None):
    """`settings` are more JSON files, by path. With `data`, the weights go into a file of that name."""
    (folder / "onnx").mkdir(parents=True)
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(VOCABULARY)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(folder / "tokenizer.json"))
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], [output])],
        "toy",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["texts", "tokens", 8])],
        [numpy_helper.from_array(TABLE, "table")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    save(model, folder / "onnx" / "model.onnx", save_as_external_data=bool(data), location=data, size_threshold=0)
    for name, content in (settings or {}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return str(folder)
