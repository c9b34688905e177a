"""Cutting texts into passages."""

import random
from itertools import pairwise

import pytest

from nearsay.algorithms.cutting import WHOLE_BYTES, passages
from nearsay.analysis.markup import TAG, without_markup

PARTS = [
    "word ",
    "Wörter ",
    "字",
    "x" * 700,
    ". ",
    "。",
    "\n",
    "\n\n",
    "\n# Heading\n",
    "<p>",
    '<a href="a. b c">',
    "  ",
]


def cut(text):
    return [text[start:stop] for start, stop in passages(text, TAG)]


@pytest.mark.parametrize("seed", range(30))
def test_passages_are_short_keep_their_order_and_lose_only_white_space(seed):
    rng = random.Random(seed)
    weights = [rng.random() ** 4 for _ in PARTS]
    text = "".join(rng.choices(PARTS, weights, k=rng.choice([3, 300, 2000]))) + "end"
    assert all(first[1] <= second[0] for first, second in pairwise(passages(text, TAG)))
    assert "".join("".join(cut(text)).split()) == "".join(text.split())
    for passage in cut(text):
        assert "<" not in (read := without_markup(passage)) and ">" not in read
        assert len("".join(read.split()).encode()) <= WHOLE_BYTES


def test_a_text_is_cut_at_headings_and_then_evenly_at_sentences():
    sentence = "This sentence has exactly fifty characters in it. "
    text = f"# Manual\n\n## Refunds\n{sentence * 42}\nDelivery\n--------\n{sentence * 3}<h2>Returns</h2>{sentence * 3}"
    first, second, third, fourth = cut(text)
    assert first.startswith("# Manual\n\n## Refunds") and (first.count("fifty"), second.count("fifty")) == (21, 21)
    assert first.endswith("in it.") and third.startswith("Delivery") and fourth.startswith("<h2>Returns")


def test_a_long_script_takes_no_room():
    assert len(cut(f"<script>{'var a = 1; ' * 500}</script><p>One short sentence.</p>")) == 1
