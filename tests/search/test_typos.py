"""Which words are spared from correction, in SQL, single searches and batches alike."""

import random

import pytest

from nearsay.analysis.analyser import Analyser
from nearsay.analysis.languages import dictionary_words


def corrections(live, index, query):
    single = live.client.search(index, query).corrections
    rows = live.sql("SELECT * FROM nearsay.corrections(%s, %s)", index, query)
    assert {row["word"]: row["correction"] for row in rows} == single
    assert live.client.search_many(index, [query] * 30, exact=True)[0].corrections == single
    return single


def test_an_english_word_is_no_typo(live, name):
    live.indexed(name, ["Order food", "Garden hose", "My parcel hasn't come", "Leather wallet"])
    assert corrections(live, name, "order flood, hadn't, mallet or lather, parcle") == {"parcle": "parcel"}


def test_a_word_that_begins_or_ends_an_indexed_word_is_no_typo(live, name):
    live.indexed(name, ["Mattress protector", "Matte paint", "Dress", "Vorlix500 and Vorlex"])
    assert corrections(live, name, "mattr ttress vorlix protectr") == {"protectr": "protector"}
    assert corrections(live, name, "tress") == {}
    live.client.corpora.add(name, ["Protectrix"]).wait()
    assert corrections(live, name, "protectr") == {}


def test_sql_finds_just_the_words_of_a_dictionary(live):
    words, rng = dictionary_words("en"), random.Random(0)
    # A page has 300 words, so these are the first and last of pages.
    right = [*words[::3000], *words[299::3000], words[-1], *rng.sample(words, 200)]
    asked = [*right, *(word[:-1] for word in right), *(word + "x" for word in right), "", "яяяя"]
    with live.client._service.db.snapshot() as tx:
        missing = tx.column(str, "SELECT * FROM _not_in_dictionaries(%(words)s::text[], '{en}')", words=asked)
    known = set(words)
    assert missing == [word for word in asked if word not in known]


def test_a_dictionary_has_its_words_as_the_analyser_gives_them():
    assert {*Analyser().tokens("Élève cœur garçons")} <= {*dictionary_words("fr")}


def test_a_tenants_corrections_depend_only_on_its_own_rows(fresh):
    live = fresh()
    live.start_worker()
    live.sql("""
        CREATE TABLE public.note (id serial PRIMARY KEY, own boolean, text text);
        INSERT INTO public.note (own, text)
        VALUES (true, 'the qorvax is late'), (true, 'my qorvex broke'), (true, 'the qorvex came'), (true, 'a zentrol');
        INSERT INTO public.note (own, text)
        SELECT false, 'the qorvax and the zentril with zentroxa and azzentrol' FROM generate_series(1, 9);
        ALTER TABLE public.note ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON public.note USING (own);
        CREATE ROLE speller; GRANT SELECT ON public.note TO speller""")
    live.client.corpora.follow("notes", "public.note")
    live.client.spaces.build("notes", corpus="notes", dimensions=16).wait(120)
    live.client.indexes.build("notes", corpus="notes", space="notes").wait(120)
    live.sql("SELECT nearsay.grant_read('speller')")
    query = "qorvix zentril zentrox zzentrol"
    assert corrections(live, "notes", query) == {"qorvix": "qorvax"}
    with live.connect() as connection:
        connection.execute("SET ROLE speller")
        rows = connection.execute("SELECT * FROM nearsay.corrections('notes', %s)", [query]).fetchall()
    assert [row["correction"] for row in rows] == ["qorvex", "zentrol", "zentrol", "zentrol"]


# Each language's texts, then right words that are one edit from a word of theirs, and a typo with its correction.
LANGUAGES = {
    "de": (["Laufschuhe für Herren", "Rucksack für die Schule"], "Schuhe Schale Herzen", {"rucksakc": "rucksack"}),
    "fr": (["Poisson frais du marché", "Gâteau au chocolat"], "boisson château bateau", {"choclat": "chocolat"}),
    "es": (["Mesa de madera", "Camisa roja"], "manera ropa cadera", {"camsia": "camisa"}),
    "ru": (["Стиральная машина", "Деревянный стол"], "малина стул", {"машниа": "машина"}),
}


def languages_of(live, index):
    return set(live.sql("SELECT languages FROM nearsay.index_version WHERE name = %s", index)[0]["languages"])


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_word_of_a_small_corpuss_language_is_no_typo(live, name, language):
    texts, right, typo = LANGUAGES[language]
    live.indexed(name, texts)
    assert corrections(live, name, f"{right} {' '.join(typo)}") == typo


def test_a_build_and_a_refresh_find_each_language_of_a_mixed_corpus(live, name):
    english = [f"Where is my parcel number {n}?" for n in range(200)]
    live.indexed(name, [*english, *LANGUAGES["de"][0], *LANGUAGES["ru"][0]])
    assert languages_of(live, name) == {"en", "de", "ru"}
    live.client.corpora.add(name, LANGUAGES["fr"][0]).wait()
    assert languages_of(live, name) == {"en", "de", "ru", "fr"}
    assert corrections(live, name, "Schale малина boisson parcle") == {"parcle": "parcel"}


def test_migrating_gives_an_older_index_its_languages(fresh):
    live = fresh()
    live.start_worker()
    live.indexed("shop", LANGUAGES["fr"][0])
    live.sql("UPDATE nearsay.index_version SET languages = NULL; DELETE FROM nearsay.dictionary")
    assert corrections(live, "shop", "boisson") == {"boisson": "poisson"}
    assert live.run("migrate").returncode == 0
    assert corrections(live, "shop", "boisson") == {}
