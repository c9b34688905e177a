"""Indexes with passages, and what a search box needs."""

import json
import random

import psycopg
import pytest

import nearsay
import toy
from deployment import eventually
from nearsay.algorithms.cutting import passages
from nearsay.analysis.markup import TAG
from nearsay.search import engine
from reference import Reference, tokens

RNG = random.Random(5)
SENTENCES = iter(toy.texts(9_000, seed=3))


def article(n):
    """The first article is long enough to fill a short list of passages by itself."""
    text = ". ".join(next(SENTENCES) for _ in range(2_000 if n == 0 else RNG.choice([1, 10, 60, 120])))
    return {"id": f"a{n}", "text": text, "n": n, **({"head": {"title": next(SENTENCES)}} if n % 3 else {})}


ARTICLES = [article(n) for n in range(100)]
QUERIES = toy.texts(4, seed=11)
HELP = [
    {"id": "reset", "title": "Reset your password", "text": "Open the settings and choose a new password."},
    {"id": "passport", "title": "Proof of identity", "text": "Send us a photo of your passport or driving licence."},
    {"id": "refunds", "title": "Refunds", "text": "A refund takes five days. Ask for a refund on the orders page."},
    {"id": "delivery", "title": "Delivery", "text": "Parcels arrive in two days. This page does not cover a refund."},
    {"id": "bites", "title": "News", "text": "dog bites man"},
    {"id": "bitten", "title": "News", "text": "man bites dog"},
    {"id": "pipe", "title": "Pipes", "text": 'The 5" pipe fits the 6" clamp at -10 degrees.'},
]


def read(record):
    """Yield what is scored for each passage, and where it starts."""
    title, text = record.get("head", {}).get("title"), record["text"]
    spans = passages(text, TAG)
    yield from [(title, spans[0][0])] if title else []
    yield from ((f"{title or ''} {text[start:stop]}", start) for start, stop in spans)


@pytest.fixture(scope="module")
def articles(live, tmp_path_factory):
    live.client.spaces.import_file("articles", toy.write_vectors(tmp_path_factory.mktemp("a") / "v.vec", toy.vectors()))
    live.client.corpora.add("articles", ARTICLES)
    live.client.indexes.build("articles", corpus="articles", space="articles", title="HEAD.title").wait(120)
    return "articles"


@pytest.fixture(scope="module")
def help_centre(live):
    live.client.corpora.add("help", HELP)
    live.client.indexes.build("help-whole", corpus="help").wait(120)
    live.client.indexes.build("help", corpus="help", passages=True, title="title").wait(120)


def both(live, index, text, k=10, **options):
    """Return the ids that Python finds, which SQL must find too."""
    ids = [hit.id for hit in live.client.search(index, text, k, **options).hits]
    named = {"filter" if key == "where" else key: value for key, value in options.items()}
    values = [json.dumps(value) if isinstance(value, dict) else value for value in named.values()]
    arguments = "".join(f', "{key}" => %s' for key in named)
    assert [
        row["id"] for row in live.sql(f"SELECT id FROM nearsay.search(%s, %s, %s{arguments})", index, text, k, *values)
    ] == ids
    return ids


@pytest.mark.parametrize("measure", ["relevance", "centroid", "sts-query"])
def test_a_text_scores_as_its_best_passage(live, articles, measure):
    reference = Reference(toy.vectors(), [text for each in ARTICLES for text, _ in read(each)], indexed=True)
    few, query = ARTICLES[1:13], QUERIES[0]
    options = {"measure": measure, "where": {"n": {"$gte": 1, "$lt": 13}}}
    hits = live.client.search(articles, query, 12, explain=True, passages=3, **options).hits
    rows = live.sql(
        "SELECT * FROM nearsay.passages(%s, %s, 12, 3, %s, %s)", articles, query, measure, json.dumps(options["where"])
    )
    assert len(hits) == 12 or measure == "sts-query"
    assert [(row["id"], row["passage"], row["start"]) for row in rows] == [
        (hit.id, each.text, each.start) for hit in hits for each in hit.passages
    ]
    for hit in hits:
        (record,) = (each for each in few if each["id"] == hit.id)
        best = {}
        for text, start in read(record):
            best[start] = max(best.get(start, -1), reference.score(measure, query, text))
        expected = sorted((score for score in best.values() if score or measure != "sts-query"), reverse=True)[:3]
        assert [each.score for each in hit.passages] == pytest.approx(expected, abs=2e-3)
        assert [best[each.start] for each in hit.passages] == pytest.approx(expected, abs=2e-3)
        assert (hit.text, hit.score, hit.passage) == (record["text"], hit.passages[0].score, hit.passages[0].text)
        assert all(hit.text[each.start :].startswith(each.text) for each in hit.passages)
        assert sum(match.share for match in hit.explanation) == pytest.approx(hit.score, abs=2e-3)


@pytest.mark.parametrize("measure", [None, "blend", "sts", "sts-query"])
def test_each_text_comes_once_and_k_come_back(live, articles, measure):
    assert len(set(both(live, articles, ARTICLES[0]["text"][:300], 30, measure=measure))) == 30


def test_candidates_hold_the_true_hits_in_a_batch_as_alone(live, articles):
    batch = live.client.search_many(articles, QUERIES)
    assert batch == [live.client.search(articles, query) for query in QUERIES] and batch[0].measure == "relevance"
    true = [{hit.id for hit in each.hits} for each in live.client.search_many(articles, QUERIES, exact=True)]
    assert sum(len(ids & set(both(live, articles, query))) for ids, query in zip(true, QUERIES, strict=True)) >= 38


@pytest.mark.parametrize("options", [{}, {"candidates": 1}, {"measure": "sts"}], ids=str)
def test_pages_repeat_nothing_and_miss_nothing(live, articles, options):
    pages = [live.client.search(articles, QUERIES[1], 15, offset=at, **options).hits for at in range(0, 120, 15)]
    assert sorted(hit.id for page in pages for hit in page) == sorted(each["id"] for each in ARTICLES)
    rows = [
        row["id"]
        for at in range(0, 45, 15)
        for row in live.sql(
            'SELECT id FROM nearsay.search(%s, %s, 15, candidates => 1, "offset" => %s)', articles, QUERIES[1], at
        )
    ]
    assert len(set(rows)) == 45


def test_syntax_keeps_exactly_the_texts_that_pass(live, articles):
    rng = random.Random(2)

    def holds(record, phrase):
        parts = (record["text"], record.get("head", {}).get("title", ""))
        return any(f" {' '.join(phrase)} " in f" {' '.join(Reference({}, []).words(part))} " for part in parts)

    for _ in range(6):
        record = rng.choice([each for each in ARTICLES if len(passages(each["text"], TAG)) > 1])
        # The phrase straddles two passages.
        before = len(Reference({}, []).words(record["text"][: passages(record["text"], TAG)[0][1]]))
        phrase = Reference({}, []).words(record["text"])[before - 1 : before + 1]
        needed, barred = rng.sample([word for word in toy.vectors() if word in tokens(ARTICLES[0]["text"])], 2)
        for query, passes in {
            f'"{" ".join(phrase)}"': lambda each: holds(each, phrase),  # noqa: B023
            f"+{needed} -{barred} {QUERIES[0]}": lambda each: holds(each, [needed]) and not holds(each, [barred]),  # noqa: B023
        }.items():
            assert set(both(live, articles, query, 100, syntax=True)) == {a["id"] for a in ARTICLES if passes(a)}


@pytest.mark.parametrize("index", ["help", "help-whole"])
@pytest.mark.parametrize(
    ("query", "passing"),
    [
        ('"dog bites man"', {"bites"}),
        ("“MAN BITES”, please", {"bitten"}),
        ('+bites -"dog bites"', {"bitten"}),
        ("+refund -parcels", {"refunds"}),
        ("+refund +zebra", set()),
        ("-refund", set()),
        ('5" pipe and 6" clamp', None),
        ('a "stray quote', None),
        ('refund - + "" -- +!!! 100% {x} \\ \';--', None),
        ("refund -zebra", None),
    ],
)
def test_syntax_holds_and_any_string_is_a_query(live, help_centre, index, query, passing):
    assert set(both(live, index, query, syntax=True)) == ({each["id"] for each in HELP} if passing is None else passing)


def test_conditions_on_common_words_are_tested_text_by_text(live):
    records = [
        {"id": str(n), "text": f"{'red fox' if n % 2 else 'fox red'} n{n}" + " den" * (n > 4)} for n in range(5_100)
    ]
    live.client.corpora.add("foxes", records)
    for passages_too in (False, True):
        live.client.indexes.build("foxes", corpus="foxes", passages=passages_too).wait(120)
        assert sorted(both(live, "foxes", '"red fox" -den', syntax=True)) == ["1", "3"]


@pytest.mark.parametrize("index", ["help", "help-whole"])
def test_an_unfinished_word_finds_the_words_that_it_begins(live, help_centre, index):
    assert both(live, index, "passw", 1, prefix=True) == ["reset"]
    assert set(both(live, index, "pass", 2, prefix=True)) == {"reset", "passport"}
    assert both(live, index, "photo of pa", 1, prefix=True) == ["passport"]
    assert both(live, index, "-settings pass", 1, prefix=True, syntax=True) == ["passport"]
    assert both(live, index, "pa", 1, prefix=True, where={"title": "Delivery"}, measure="sts-query") == ["delivery"]


def test_a_page_about_a_word_beats_one_that_mentions_it(live, help_centre):
    assert both(live, "help-whole", "refund", 2, measure="relevance") == ["refunds", "delivery"]
    (hit,) = live.client.search("help", "proof of identity", 1).hits
    assert (hit.passage, hit.passages[0].by_title) == (HELP[1]["text"], True)


def test_passages_follow_their_table_and_a_rebuild_keeps_the_settings(live):
    live.sql("CREATE TABLE public.manual (id integer PRIMARY KEY, title text, text text)")
    live.client.corpora.follow("manual", "public.manual", text_column="text", metadata_column=["title"])
    live.client.indexes.build("manual", corpus="manual", title="title").wait(120)
    long = "The weather was mild that day. " * 9_000 + "Descale the kettle with vinegar."
    live.sql("INSERT INTO public.manual VALUES (1, 'Kitchen', %s), (2, 'Garden', 'Mow the lawn.')", long)

    def found(word):
        return [hit.id for hit in live.client.search("manual", f"+{word}", syntax=True).hits]

    eventually(lambda: found("vinegar") == ["1"])
    (hit,) = live.client.search("manual", "descaling a kettle", 1).hits
    assert hit.passage.endswith("vinegar.") and hit.passages[0].start == len(long) - len(hit.passage)
    live.sql("UPDATE public.manual SET title = 'Orchard' WHERE id = 2; DELETE FROM public.manual WHERE id = 1")
    eventually(lambda: found("orchard") == ["2"] and found("garden") == found("vinegar") == [])
    eventually(lambda: not live.sql("SELECT FROM nearsay.job WHERE finished_at IS NULL"))
    before = live.client.indexes.show("manual")
    (ix,) = live.sql("SELECT id FROM nearsay.index_version WHERE name = 'manual' AND is_current")
    assert len(live.sql(f"SELECT FROM nearsay.i{ix['id']}_bag")) == before.passages == 2
    live.client.indexes.build("manual").wait(120)
    assert (live.client.indexes.show("manual").title, live.client.indexes.show("manual").passages) == ("title", 2)
    live.client.corpora.unfollow("manual")


def test_long_texts_need_passages_and_a_build_says_so(live):
    client = live.client
    client.corpora.add("papers", ["word " * 200, "short"])
    (warning,) = client.indexes.build("papers", corpus="papers").wait(120)["warnings"]
    assert warning.endswith("`nearsay index build papers --passages`")
    book = {"id": "book", "text": "word " * 30_000}
    assert "build that with --passages" in client.corpora.add("papers", [book]).wait(120)["warnings"][0]
    assert client.indexes.build("papers", passages=True).wait(120)["warnings"] == []
    assert client.corpora.add("papers", [book]).wait(120)["added"] == 1
    with pytest.raises(nearsay.InputError, match=r"'book' is past the limit of 100,000 characters.*--passages"):
        client.indexes.build("papers", passages=False)


def test_mistakes_are_named(live, help_centre):
    client = live.client
    for call, message in [
        (
            lambda: client.indexes.build("help", title="heading"),
            "has a title under the metadata key 'heading'; choose from title",
        ),
        (lambda: client.search("help-whole", "x", passages=2), "'help-whole' has no passages"),
        (lambda: client.search("help", "x", offset=-1), "offset is -1"),
        (lambda: client.classify("help", "x", label="title"), "classify compares whole texts"),
        (lambda: client.topics.find("help"), "topics compares whole texts"),
        (lambda: client.duplicates.find("help"), "duplicates compares whole texts"),
    ]:
        with pytest.raises(nearsay.InputError, match=message):
            call()
    with pytest.raises(psycopg.DataError, match="'help-whole' has no passages"):
        live.sql("SELECT FROM nearsay.passages('help-whole', 'x')")


def test_evaluations_go_by_whole_texts_and_by_the_index_s_measure(live, help_centre, tmp_path):
    for name, rows in {
        "asked": "lost my password,reset\nmoney back,refunds",
        "again": "send passport,passport",
    }.items():
        (tmp_path / "q.csv").write_text(f"query,relevant\n{rows}\n")
        live.json("dataset", "add", f"help-{name}", tmp_path / "q.csv", "--queries")
    (run,) = map(live.client.runs.show, live.client.evaluate("help-asked", indexes=["help"]).wait(120)["runs"])
    assert (run.measure, run.top_hit) == ("relevance", 1)
    tuned = live.client.tune("help-asked", test="help-again", index="help", k1=[1, 2], b=[0.5]).wait(120)
    assert {live.client.runs.show(id).measure for id in tuned["runs"]} == {"relevance"}


def test_a_job_stores_the_hits_of_a_batch_until_their_texts_go(live, tmp_path):
    client, asked = live.client, ["money back", "!!!", *(f"lost my pasword {n}" for n in range(engine.QUERIES))]
    client.corpora.add("stored-help", HELP)
    client.indexes.build("stored-help", corpus="stored-help", title="title")
    job = client.searches.find(
        "stored-help", [{"id": n, "text": text, "odd": n % 2} for n, text in enumerate(asked)], 2
    )
    assert job.wait(120) == {"index": "stored-help@1", "texts": len(asked), "hits": 2 * len(asked) - 2}
    stored = [*client.searches.list("stored-help")]
    assert [(each.query_id, each.query, each.hits, each.corrections) for each in stored] == [
        (str(n), each.query, each.hits, each.corrections)
        for n, each in enumerate(client.search_many("stored-help", asked, 2))
    ]
    assert next(client.searches.list("stored-help", sort="doubtful", limit=1)).query == "!!!"
    assert client.searches.count("stored-help", where={"odd": 0}, containing="money") == 1

    (tmp_path / "asked.csv").write_text("id,text\nq1,a refund please\n")
    options = ("search", "stored-help", "--queries", tmp_path / "asked.csv", "--explain")
    assert live.json(*options, "--store") == live.json(*options) | {"metadata": {}}
    client.corpora.remove("stored-help", ["refunds"]).wait(120)
    assert "refunds" not in [hit["id"] for hit in live.json("search", "stored-help", "--stored")["hits"]]
    rows = live.sql("SELECT match_id FROM nearsay.searches WHERE job = %s AND id IN ('0', '1') ORDER BY id", job.id)
    assert [row["match_id"] for row in rows] == [stored[0].hits[1].id, None]
