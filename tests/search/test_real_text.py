"""Codes, signs, accents, markup, typos and ties, from Python and SQL alike."""

import random
import string
from collections import Counter

import pytest

import toy

PARCEL = '<div><p style="color: red">My&nbsp;parcel is <b>late</b>&#33;</p></div>'
# Each query with the text that it must find, then the texts that it must not.
CASES = {
    "Brake pad set 84312": ["Brake pad set 84312", "Brake pad set 48213"],
    "order 2001000": ["Order 2001000 shipped", "Order 2000100 shipped"],
    "7731": ["Hose clamp 7731", "Hose clamp 07731", "Hose clamp 77310"],
    "m4720": ["Laser printer LX-M4720DW", "Laser printer LX-M2740DW", "Matrix printer ML4721"],
    "lxm4720dw": ["Laser printer LX-M4720DW"],
    "Senior C++ developer": ["Senior C++ developer", "Senior C developer", "Senior C# developer"],
    "Zentro blender": ["Zentro™ blender", "Zen blender"],
    "creme brulee": ["crème brûlée", "cream bun"],
    "كتب الدرس": ["كَتَبَ الدَّرْسَ", "كتاب المدرسة"],
    "שלום עולם": ["שָׁלוֹם עוֹלָם", "שלוש עולות"],
    "parcel is late": [PARCEL, "My train is late"],
}
TEXTS = [*dict.fromkeys(text for texts in CASES.values() for text in reversed(texts)), "dog bites man", "man bites dog"]


@pytest.fixture(scope="module", params=["default", "ri", "imported", "fit"])
def index(request, live, tmp_path_factory):
    """The wrong texts have the lower ids, so that no tie can pass for a right answer."""
    name = f"real-{request.param}"
    live.client.corpora.add(name, [{"id": f"{n:02}", "text": text} for n, text in enumerate(TEXTS)])
    if request.param == "ri":
        # Words that only ever shared one context would be learned as one word.
        others = ["parcel post", "train rails", "C++ templates", "C# dotnet", "C pointers", "Zentro oven", "Zen garden"]
        live.client.corpora.add(f"{name}-more", [*TEXTS, *others])
        live.client.spaces.build(name, corpus=f"{name}-more")
    elif request.param == "fit":
        # Labels that care nothing for the codes, and enough texts for the pairs around them to get vectors.
        labelled = [{"text": f"{text} {more}", "kind": text[:5]} for text in TEXTS for more in ("", "new", "for sale")]
        live.client.corpora.add(f"{name}-more", labelled)
        live.client.spaces.build(name, corpus=f"{name}-more", method="fit", teacher="none", label="kind")
    elif request.param == "imported":
        live.client.spaces.import_file(
            name, toy.write_vectors(tmp_path_factory.mktemp("v") / "v.vec", toy.vectors(300))
        )
    live.client.indexes.build(name, corpus=name, space="default" if request.param == "default" else name).wait(120)
    return name


def both(live, index, query, measure="blend", correct=True):
    hits = live.client.search(index, query, 3, measure=measure, correct=correct).hits
    rows = live.sql("SELECT * FROM nearsay.search(%s, %s, 3, %s, correct => %s)", index, query, measure, correct)
    assert [row["score"] for row in rows] == pytest.approx([hit.score for hit in hits], abs=1e-4)
    assert [row["text"] for row in rows[:1]] == [hit.text for hit in hits[:1]]
    return hits


@pytest.mark.parametrize("query", CASES)
def test_the_right_text_is_ahead(live, index, query):
    first, second, _ = both(live, index, query)
    assert first.text == CASES[query][0]
    assert first.score > second.score + 0.02


@pytest.mark.parametrize(
    "pair", [("invoice 1234", "invoice 4321"), ("due 01/02/2024", "due 02/01/2024"), ("-50 degrees", "50 degrees")]
)
def test_other_numbers_score_under_one(live, index, pair):
    score = live.client.compare(*pair, index=index).scores["blend"]
    assert live.sql("SELECT nearsay.compare(%s, %s, %s) AS s", index, *pair)[0]["s"] == pytest.approx(score, abs=1e-5)
    assert score < 0.95


@pytest.mark.parametrize("measure", ["blend", "sts", "sts-query"])
def test_among_equal_scores_the_querys_own_text_is_first(live, index, measure):
    for query, text in (("dog bites man",) * 2, ("man bites dog",) * 2, ("Man bites dog!", "man bites dog")):
        hits = [hit.text for hit in both(live, index, query, measure) if "bites" in hit.text]
        assert hits[0] == text


def test_sts_query_has_no_hits_where_nothing_matches(live, index):
    assert both(live, index, "giraffe", "sts-query") == []


def test_a_typo_is_corrected_and_reported_unless_that_is_turned_off(live, index):
    result = live.client.search(index, "lasre pritner", explain=True)
    assert result.corrections == {"lasre": "laser", "pritner": "printer"}
    assert both(live, index, "lasre pritner") == both(live, index, "laser printer")
    assert sum(match.share for match in result.hits[0].explanation) == pytest.approx(result.hits[0].score, abs=1e-3)
    assert live.sql("SELECT * FROM nearsay.corrections(%s, 'a pritner')", index) == [
        {"word": "pritner", "correction": "printer"}
    ]
    assert both(live, index, "lasre pritner", correct=False)[0].score < result.hits[0].score
    assert live.client.search(index, "ml4712 48214 dgo").corrections == {}


def test_the_command_says_what_it_corrected_and_composed(live, name):
    live.indexed(name, ["Laser printer", "Office chair"])
    assert "corrected pritner to printer" in live.run("search", name, "pritner").stderr
    assert live.json("search", name, "pritner", "--no-correct")["corrections"] == {}
    # A word that the space holds is no typo, though the index lacks it.
    assert live.client.search(name, "chain").corrections == {}
    assert "holds 50% of the words and composes 50% from pieces" in live.run("compare", "card 1234", "card 99").stderr


def edits_from(word):
    splits = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    changed = {left + letter + right[skip:] for left, right in splits for letter in ("", *"qxzj") for skip in (0, 1)}
    return changed | {left + right[1::-1] + right[2:] for left, right in splits}


def test_a_correction_is_the_commonest_word_fewest_edits_away(live, name):
    rng = random.Random(0)
    words = ["".join(rng.choices("qxzj", k=rng.choice([3, 4, 5, 8, 9, 10]))) for _ in range(400)]
    texts = [f"{word} {n}" for n, word in enumerate(rng.choices(words, k=1200))]
    live.indexed(name, texts)
    df = Counter(text.split()[0] for text in texts)
    found = Counter()
    for _ in range(8):
        typos = ["".join(rng.choices("qxzj", k=rng.choice([4, 6, 8, 9, 11]))) for _ in range(20)]
        expected = {}
        for typo in {typo for typo in typos if not any(w.startswith(typo) or w.endswith(typo) for w in df)}:
            one = edits_from(typo)
            two = {far for near in one for far in edits_from(near)} if len(typo) >= 9 else set()
            if near := one & df.keys() or two & df.keys():
                expected[typo] = min(near, key=lambda word: (-df[word], word))
                found[expected[typo] in one] += 1
        assert live.client.search(name, " ".join(typos)).corrections == expected
    assert min(found[True], found[False]) >= 5


def test_words_that_a_refresh_brings_are_corrections_too(live, name):
    live.indexed(name, ["Office chair"])
    live.client.corpora.add(name, ["Стиральная машина"]).wait()
    assert live.client.search(name, "стирлаьная").corrections == {"стирлаьная": "стиральная"}


def test_a_corpus_that_is_mostly_composed_gets_a_warning(live, name):
    live.client.corpora.add(
        name, ["我的卡还没到", *(f"serial {letter}{n}-77 Z{n}9" for n, letter in enumerate(string.digits))]
    )
    result = live.client.indexes.build(name, corpus=name).wait()
    assert result["composed"] == live.client.indexes.show(name).composed == pytest.approx(25 / 35, abs=1e-4)
    assert "only composes 71%" in result["warnings"][0]


def test_an_index_of_the_first_analysis_is_named_until_it_is_rebuilt(live, name):
    live.indexed(name, ["invoice 1234", "invoice 4321"], space="default@1")
    assert live.client.compare("invoice 1234", "invoice 4321", index=name).scores["blend"] == pytest.approx(1)
    assert live.client.search(name, "invocie").corrections == {}
    assert live.json("status")["indexes_to_rebuild"][name] == f"nearsay index build {name} --space default"
    assert live.client.indexes.build(name).wait()["space"] == "default@3"
    assert name not in live.json("status")["indexes_to_rebuild"]


# The dictionary lacks "chargebacks", so `default@3` takes it half by its spelling.
@pytest.mark.parametrize(("space", "word"), [("default@2", "chargebacks"), ("default@3", "repayments")])
def test_scores_of_plain_english_do_not_move(client, space, word):
    pair, measures = (
        ("My new card hasn't arrived, sadly.", f"Still waiting for the well-known {word}"),
        ["blend", "sts"],
    )
    assert (
        client.compare(*pair, measures=measures, space=space).scores
        == client.compare(*pair, measures=measures, space="default@1").scores
    )
