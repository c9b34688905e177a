"""A tokenizer's vocabulary in nearsay's terms.

Models mark the start of a word in several ways, and many keep case and accents. A space has one mark, and its pieces
are spelled as the analysis spells words, or no word could be made of them.
"""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from nearsay.algorithms.subwords import FIRST_BYTE, LONGEST_PIECE, WORD_START
from nearsay.analysis.analyser import Analyser
from nearsay.analysis.real_text import folded
from nearsay.analysis.tokens import is_code
from nearsay.analysis.unspaced import is_unspaced
from nearsay.errors import InputError

_BYTE_PIECE = re.compile("<0x[0-9A-F]{2}>")
# Byte-level tokenizers write a printable byte as itself, and number the others from 256.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_OF = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(256 + number): byte for number, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}))
}
_BYTE_SPACE = "Ġ"


@dataclass(frozen=True)
class Entry:
    """One of a tokenizer's pieces, without its marks."""

    row: int
    text: str
    starts_word: bool


class Vocabulary:
    """A tokenizer's pieces, merges and whole words.

    `splitting` is None for a tokenizer of whole words. `scores` are the log probabilities of Unigram pieces.
    """

    def __init__(self, path: Path) -> None:
        try:
            self.tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # The library raises nothing narrower.
            raise InputError(f"{path} is not a tokenizer that can be read ({str(error)[:100]}); get it again") from None
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        settings = json.loads(self.tokenizer.to_str())
        self._model: dict[str, Any] = settings["model"]
        if self._model.get("end_of_word_suffix"):
            raise InputError(f"{path} marks the ends of words, which nearsay cannot follow; choose another model")
        kind = self._model["type"]
        self._is_byte_level = '"ByteLevel"' in json.dumps([settings["pre_tokenizer"], settings["normalizer"]])
        self._inner_mark: str = self._model.get("continuing_subword_prefix") or ""
        self.scores: list[float] = [score for _, score in self._model["vocab"]] if kind == "Unigram" else []
        self.unknown: int | None = self._model.get(
            "unk_id", self.tokenizer.token_to_id(self._model.get("unk_token") or "")
        )
        merged = "byte-level" if self._is_byte_level else "byte-pair"
        self.splitting = {"Unigram": "unigram", "WordPiece": "wordpiece", "BPE": merged}.get(kind)
        self._rows = dict(sorted(self.tokenizer.get_vocab(with_added_tokens=False).items(), key=lambda item: item[1]))
        self._added: list[dict[str, Any]] = settings["added_tokens"]

    def pieces(self) -> dict[str, list[int]]:
        """Map each folded piece to the model's rows that fold to it. A row that folding leaves as it is comes first."""
        if self.splitting in ("byte-pair", "byte-level"):
            # Merges cannot be folded, so only the pieces that the analysis leaves as they are can apply.
            return {piece: [row] for written, row in self._rows.items() if (piece := self._merged(written))}
        found: defaultdict[str, list[int]] = defaultdict(list)
        for entry in self._entries if self.splitting else ():
            text = folded(entry.text).strip() if len(entry.text) == 1 else folded(entry.text)
            if " " in text or (entry.text and not text) or len(text) >= LONGEST_PIECE:
                continue
            for mark in self._marks(text, entry.starts_word):
                rows = found[mark + text]
                rows.insert(0 if text == entry.text and bool(mark) == entry.starts_word else len(rows), entry.row)
        found.pop("", None)
        return found

    def merges(self) -> list[str]:
        """Return the byte-pair merges in order, each as "left right"."""
        pairs = [tuple(map(self._merged, pair)) for pair in self._model.get("merges", ())]
        if pairs and self._inner_mark:
            pairs[:0] = [(WORD_START, piece) for piece in self._rows if len(piece) == 1 and self._merged(piece)]
        return [*dict.fromkeys(f"{left} {right}" for left, right in pairs if left and right)]

    def words(self) -> dict[str, str]:
        """Map each word that the model has whole to the model's spelling of it. Codes are left out, to be composed."""
        is_marked = any(entry.starts_word for entry in self._entries)
        spellings = [entry.text for entry in self._entries if entry.starts_word or not is_marked]
        spellings += [
            token["content"].strip().removeprefix(WORD_START) for token in self._added if not token["special"]
        ]
        found: dict[str, str] = {}
        token_of = Analyser().token_of
        for spelling in spellings:
            if (word := token_of(spelling)) and not is_code(word) and (word == spelling or word not in found):
                found[word] = spelling
        return found

    def rows_of(self, words: list[str]) -> list[list[int]]:
        """Return the rows that the model adds up for each word, where it stands inside a sentence."""
        texts = [f" {word}" for word in words] if self._is_byte_level else words
        encoded = self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [[row for row in each.ids if row != self.unknown] for each in encoded]

    def _marks(self, text: str, starts_word: bool) -> list[str]:
        """Return the marks under which a piece is stored. They follow how `Composer` marks a word."""
        if self.splitting == "unigram":
            return [WORD_START if starts_word and not is_unspaced(text) else ""]
        # WordPiece's tokenizers make a word of each Han character and each sign, so those may stand anywhere.
        stands_alone = len(text) == 1 and (not text.isalnum() or "\u3400" <= text < "\ua000")
        return [WORD_START, ""] if starts_word and stands_alone else [WORD_START if starts_word else ""]

    @cached_property
    def _entries(self) -> list[Entry]:
        return [entry for written, row in self._rows.items() if (entry := self._entry(written, row))]

    def _entry(self, written: str, row: int) -> Entry | None:
        if self._inner_mark:
            return Entry(row, written.removeprefix(self._inner_mark), not written.startswith(self._inner_mark))
        if self._is_byte_level:
            try:
                written = bytes(_BYTE_OF[letter] for letter in written).decode().replace(" ", WORD_START)
            except (KeyError, UnicodeError):
                return None
        return Entry(row, written.removeprefix(WORD_START), written.startswith(WORD_START))

    def _merged(self, written: str) -> str | None:
        """Return a byte-pair piece as the space stores it, or None if no word can have it."""
        if self._is_byte_level:
            text = written.removeprefix(_BYTE_SPACE)
            if _BYTE_SPACE in text or not _BYTE_OF.keys() >= {*text}:
                return None
            return WORD_START * (text != written) + "".join(chr(FIRST_BYTE + _BYTE_OF[letter]) for letter in text)
        if _BYTE_PIECE.fullmatch(written):
            return written
        entry = self._entry(written, 0)
        if entry is None or " " in entry.text or folded(entry.text).strip() != entry.text:
            return None
        return WORD_START * entry.starts_word + entry.text
