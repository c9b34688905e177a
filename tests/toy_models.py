"""Tiny static models with each kind of tokenizer, and a tiny multilingual BERT."""

import json
import string

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

SENTENCES = [
    "my parcel has not arrived yet", "the refund was promised last week", "please change my delivery address",
    "the parcels were returned and refunded", "payment declined while paying", "мой заказ не пришел",
    "the quick jumping fox",
]  # fmt: skip
KINDS = ("unigram", "wordpiece", "byte-pair", "byte-level")


def trained_tokenizer(kind):
    common = {"vocab_size": 110, "special_tokens": ["[UNK]"], "show_progress": False}
    if kind == "unigram":
        tokenizer, trainer = Tokenizer(models.Unigram()), trainers.UnigramTrainer(unk_token="[UNK]", **common)
    elif kind == "wordpiece":
        tokenizer, trainer = Tokenizer(models.WordPiece(unk_token="[UNK]")), trainers.WordPieceTrainer(**common)
    else:
        alphabet = pre_tokenizers.ByteLevel.alphabet() if kind == "byte-level" else []
        common["vocab_size"] += len(alphabet)
        tokenizer = Tokenizer(models.BPE(unk_token="[UNK]"))
        trainer = trainers.BpeTrainer(initial_alphabet=alphabet, **common)
    tokenizer.normalizer = normalizers.Lowercase()
    splitters = {"wordpiece": pre_tokenizers.BertPreTokenizer, "byte-level": pre_tokenizers.ByteLevel}
    tokenizer.pre_tokenizer = splitters.get(kind, pre_tokenizers.Metaspace)()
    tokenizer.train_from_iterator(SENTENCES * 3, trainer)
    return tokenizer


def static_model(kind, **options):
    from model2vec import StaticModel

    tokenizer = trained_tokenizer(kind)
    table = np.random.default_rng(0).normal(size=(tokenizer.get_vocab_size(), 12)).astype(np.float32)
    return StaticModel(table, tokenizer, **options)


# The words of a row have nearly the same embedding.
TRANSLATIONS = [
    ("refund", "remboursement", "Rückerstattung", "退款", "เงิน"),
    ("address", "adresse", "Anschrift", "地址", "บ้าน"),
    ("parcel", "colis", "Paket", "包裹", "พัสดุ"),
    ("password", "passe", "Passwort", "密码", "รหัสผ่าน"),
    ("change", "changer", "ändern", "更改", "เปลี่ยน"),
]
FUNCTION_WORDS = ("I", "a", "my", "want", "je", "veux", "un", "mon", "ich", "eine", "meine", "我", "的")
WIDTH, LAYERS = 24, 2


def write_transformer(folder):
    """Write the files of a BERT whose layers are random, and small enough to keep translations together."""
    rng = np.random.default_rng(0)

    def noise(*shape, scale=1.0):
        return rng.normal(scale=scale, size=shape).astype(np.float32)

    def marked(word):
        return word if word > "\u0e00" else f"▁{word}"

    letters = [*string.ascii_lowercase, *string.digits]
    pieces = [(each, 0, noise(WIDTH)) for each in ("<s>", "</s>", "<unk>")]
    pieces += [(each, -13, noise(WIDTH)) for each in ("▁", "ed", "ing", *letters, *map(marked, letters[1:]))]
    pieces += [(marked(word), -5, noise(WIDTH)) for word in FUNCTION_WORDS]
    for words, meaning in zip(TRANSLATIONS, noise(len(TRANSLATIONS), WIDTH), strict=True):
        pieces += [(marked(word), -11, meaning + noise(WIDTH, scale=0.1)) for word in words]
    tokenizer = Tokenizer(models.Unigram([piece[:2] for piece in pieces], unk_id=2))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.add_special_tokens(["<s>", "</s>", "<unk>"])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 1)])

    weights = {
        "embeddings.word_embeddings.weight": np.array([piece[2] for piece in pieces]),
        "embeddings.position_embeddings.weight": noise(8, WIDTH, scale=0.1),
        "embeddings.token_type_embeddings.weight": noise(2, WIDTH, scale=0.1),
    }
    normalised = ["embeddings"]
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        normalised += [f"{layer}.attention.output", f"{layer}.output"]
        dense = [f"{each}.dense" for each in ("attention.output", "intermediate", "output")]
        for name in [*(f"attention.self.{each}" for each in ("query", "key", "value")), *dense]:
            weights[f"{layer}.{name}.weight"] = noise(WIDTH, WIDTH, scale=0.15)
            weights[f"{layer}.{name}.bias"] = noise(WIDTH, scale=0.1)
    for name in normalised:
        weights[f"{name}.LayerNorm.weight"] = 1 + noise(WIDTH, scale=0.1)
        weights[f"{name}.LayerNorm.bias"] = noise(WIDTH, scale=0.1)

    config = {"model_type": "bert", "num_hidden_layers": LAYERS, "num_attention_heads": 3, "hidden_size": WIDTH}
    config |= {"intermediate_size": WIDTH, "vocab_size": len(pieces), "max_position_embeddings": 8}
    folder.mkdir()
    tokenizer.save(str(folder / "tokenizer.json"))
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    return folder
