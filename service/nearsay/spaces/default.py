"""The `default` space: WordLlama's token table, copied from its wheel into each new database.

`default@1` has the first analysis, `default@2` the second and so on, in new databases and upgraded ones alike.
"""

import json
from collections.abc import Mapping

import numpy as np
from safetensors.numpy import load_file

from nearsay.algorithms.subwords import WORD_START, pieces
from nearsay.analysis.analyser import LATEST, Analyser
from nearsay.package_files import WORDLLAMA
from nearsay.spaces import drafts
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

# The model's pieces say little about a word that is not English. So from the third analysis on, this share of such a
# word's vector comes from its spelling. The share was tuned on the dev splits of XQuAD and STS Benchmark.
_SPELLING = 0.5


def install_default_space(tx: Transaction) -> None:
    found = tx.mapping(int, int, SQL.by_analysis, name=drafts.DEFAULT)
    found = found or {1: _from_wheel(tx)}
    for analysis in range(max(found) + 1, LATEST + 1):
        first = found[min(found)]
        draft = _draft(tx, tx.value(dict[str, object], SQL.parameters, space=first), analysis)
        tx.run(SQL.copy, draft=draft, first=first, analysis=analysis)
        drafts.publish_space(tx, draft)


def _draft(tx: Transaction, parameters: Mapping[str, object], analysis: int) -> int:
    return drafts.create_draft(
        tx,
        None,
        drafts.DEFAULT,
        method="default",
        parameters=parameters,
        stop_words=(),
        weights="length",
        analysis=analysis,
        spelling=_SPELLING if analysis >= 3 else 0,
    )


def _from_wheel(tx: Transaction) -> int:
    tokenizer, weights = WORDLLAMA.files()
    model = json.loads(tokenizer.read_bytes())["model"]
    table = load_file(str(weights))["embedding.weight"].astype(np.float32)
    rows: dict[str, int] = model["vocab"]

    # Analysed text has no capitals, so the pieces and merges that do can never apply.
    merges = [pair for pair in model["merges"] if not _has_capitals(pair) and "\n" not in pair]
    usable = [piece for piece in rows if piece.startswith("<0x") or not _has_capitals(piece)]
    ranks = {pair: rank for rank, pair in enumerate(merges)}
    starts = (piece[1:] for piece in usable if piece.startswith(WORD_START))
    words = [word for word in starts if Analyser(1).tokens(word) == [word] and len(pieces(word, ranks)) == 1]

    draft = _draft(tx, {"source": f"wordllama {WORDLLAMA.version}, l2_supercat_256"}, 1)
    drafts.write_pieces(tx, draft, usable, table[[rows[piece] for piece in usable]])
    drafts.write_merges(tx, draft, merges)
    drafts.write_words(tx, draft, words, table[[rows[WORD_START + word] for word in words]])
    drafts.publish_space(tx, draft)
    return draft


def _has_capitals(piece: str) -> bool:
    return any("A" <= character <= "Z" for character in piece)
