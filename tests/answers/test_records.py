"""`match` with fields, on one list, with verdicts, and for one new record."""

import csv
import math
from itertools import combinations, groupby

import pytest

import nearsay
from toy_people import FIELDS, are_same, people

TWO_WAYS = [
    ("Harwick Ltd", "Harwick Limited", "Harwich Ltd"),
    ("K.L.P. Logistics", "KLP Logistics", "P.K. Logistics"),
    ("40 N Mill Rd", "40 North Mill Road", "40 S Mill Rd"),
    ("Lomar water 0.5 l", "Lomar water 500 ml", "Lomar water 1.5 l"),
    ("Mühle Söll", "Muehle Soell", "Muhle Sell"),
    ("J. Thornbury", "Jonathan Thornbury", "Al Thornbury"),
    ("12 3rd Avenue", "12 Third Avenue", "12 23rd Avenue"),
    ("Иван Петров", "Ivan Petrov", "Иван Павлов"),
    ("Call 020 7946 0958", "Call 02079460958", "Call 020 7946 0959"),
    ("Bolt 10mm", "Bolt 10 mm", "Bolt 12mm"),
]
HOME = {"street": "12 Birch Lane", "born": None}
PEOPLE = [
    *people(150),
    {"id": "maria", "text": "Maria Keller", **HOME},
    {"id": "mario", "text": "Mario Keller", **HOME},
]


def run(client, *names, **options):
    return client.matches.find(*names, **options).wait(120)


def groups(client, name):
    return [{m.id for m in members} for _, members in groupby(client.matches.groups(name), lambda m: m.group)]


def teach(client, *names, rounds):
    for _ in range(rounds):
        asked = client.matches.ask(*names)
        client.verdicts.add(*names, verdicts=[(q.id, q.match_id, are_same(q.id, q.match_id)) for q in asked])
        result = run(client, *names, fields=FIELDS)
    return result


@pytest.fixture
def one(client, name):
    client.corpora.add(name, PEOPLE)
    run(client, name, fields=FIELDS)
    return name


@pytest.fixture
def two(client, name):
    name = f"{name}-l"
    client.corpora.add(name, [row for row in PEOPLE if row["id"].endswith("b")])
    client.corpora.add(f"{name}-r", [row for row in PEOPLE if not row["id"].endswith("b")])
    run(client, name, f"{name}-r", fields=FIELDS)
    return name, f"{name}-r"


def test_one_name_written_two_ways_beats_another_written_alike(client, name):
    client.corpora.add(name, [row[0] for row in TWO_WAYS])
    client.corpora.add(f"{name}-r", [text for row in TWO_WAYS for text in row[:0:-1]])
    for one_to_one in (False, True):
        run(client, name, f"{name}-r", one_to_one=one_to_one)
        assert [m.match_text for m in client.matches.list(name, f"{name}-r")] == [row[1] for row in TWO_WAYS]


def test_one_list_is_grouped_and_a_household_is_not(live, client, one):
    found = {pair for group in groups(client, one) for pair in combinations(sorted(group), 2)}
    true = {(row["id"][:-1], row["id"]) for row in PEOPLE if row["id"].endswith("b")}
    assert len(found ^ true) <= 2 and ("maria", "mario") not in found
    done = live.run("match", one, "--stored", "--json", "--limit", 1)
    assert "only a guess" in done.stderr
    assert [(row["group"], row["id"]) for row in live.json("match", one, "--stored", "--limit", 1)] == [
        (1, "p0"),
        (1, "p0b"),
    ]
    assert list(live.json("match", one, "--stored")[0]) == ["group", "id", "text", "probability"]
    in_sql = live.sql('SELECT id, probability FROM nearsay.match_groups WHERE corpus = %s ORDER BY "group", id', one)
    assert [tuple(row.values()) for row in in_sql] == [(m.id, m.probability) for m in client.matches.groups(one)]
    weakest = next(client.matches.groups(one, sort="doubtful"))
    assert weakest.probability == min(row["probability"] for row in in_sql)
    assert client.matches.count(one, where={"$id": "p3b"}) == 1
    client.corpora.remove(one, ["p0b"]).wait(120)
    assert not any("p0" in group for group in groups(client, one))


def test_candidates_come_from_every_field(client, name):
    client.corpora.add(name, [{"text": "Zofia Nowak", "phone": "0113 496 0001", "mail": "zn@example.org"}])
    others = [{"text": f"Zofia Nowak {n}", "phone": f"0200 1{n:03}", "mail": f"{n}@x.test"} for n in range(200)]
    client.corpora.add(f"{name}-r", [*others, {"text": "Mrs Hill", "phone": "01134960001", "mail": "ZN@example.org"}])
    run(client, name, f"{name}-r", fields=["phone", "mail"], k=20)
    assert "Mrs Hill" in [m.match_text for m in client.matches.list(name, f"{name}-r")]


def test_the_fields_shares_add_up_to_the_log_odds(live, client, two, one):
    run(client, *two, fields=FIELDS, explain=True)
    run(client, one, fields=FIELDS, explain=True)
    members = list(client.matches.groups(one))
    for row in (*client.matches.list(*two), *members, *client.matches.ask(*two)):
        assert [each.field for each in row.fields] == ["text", *FIELDS, "(whole record)", "(rivals)", "(base rate)"]
        assert 1 / (1 + math.exp(-sum(each.share for each in row.fields))) == pytest.approx(row.probability, abs=1e-4)
        assert row.metadata["born"] or row.fields[2].share == 0
    assert [(m.id, m.match_id) for m in members[:2]] == [("p0", "p0b"), ("p0b", "p0")]
    assert "(base rate)" in live.run("match", one, "--stored", "--explain", "--limit", 1).stdout
    (question,) = client.matches.ask(one, limit=1)
    printed = live.run("match", one, "--stored", "--explain", "--ask", 1).stdout
    assert f"{question.fields[0].share:+.2f}" in printed and question.match_metadata["street"] in printed


def test_a_sheet_is_filled_in_and_learned_from_without_comparing_again(live, client, one):
    command = ["match", one, "--field", "street", "--field", "born"]
    asked = live.json(*command, "--ask", 30, "--output", "sheet.csv")
    with (live.folder / "sheet.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [(row["id"], row["match_id"], row["same"]) for row in rows] == [(q["id"], q["match_id"], "") for q in asked]
    assert rows[0]["street (right)"] == (asked[0]["match_metadata"]["street"] or "")
    lines = [f"{r['id']};{r['match_id']};{'Yes' if are_same(r['id'], r['match_id']) else 'NO'}" for r in rows[:25]]
    filled = "\n".join(["ID;Match_ID;Same", *lines, f"{rows[25]['id']};{rows[25]['match_id']};"])
    added = live.json("verdicts", "add", one, "--file", "-", input=filled)
    assert (added["added"], added["blank"]) == (25, 1)
    assert [(q.id, q.match_id) for q in client.matches.ask(one, limit=3)] == [
        (r["id"], r["match_id"]) for r in rows[25:28]
    ]
    result = teach(client, one, rounds=1)
    assert (result["compared"], result["verdicts"], result["calibrated"]) == (False, 35, True)
    assert all(are_same(*group) for group in groups(client, one)) and len(groups(client, one)) == 50
    assert "guess" not in live.run(*command).stderr
    assert run(client, one, fields=["street"])["compared"]
    client.corpora.add(one, ["someone new"])
    assert run(client, one, fields=["street"])["compared"]
    kept = "SELECT DISTINCT job FROM nearsay.result_array JOIN nearsay.result USING (job) WHERE options ->> 'left' = %s"
    assert live.sql(kept, one) == [{"job": client.matches.show(one).job}]


def test_a_pair_called_different_is_never_joined_and_one_called_the_same_always_is(client, name):
    copies = [{"id": id, "text": "Orbel KX420 cordless drill"} for id in "abc"]
    client.corpora.add(name, [*copies, {"id": "x", "text": "garden hose"}, {"id": "y", "text": "!!!", "gone": 1}])
    assert (run(client, name)["groups"], groups(client, name)) == (1, [{"a", "b", "c"}])
    client.verdicts.add(name, verdicts=[("a", "b", False), ("b", "y", True), ("y", "x", True)])
    for where in (None, {"gone": {"$ne": 1}}):
        run(client, name, where=where, min_probability=0.01)
        group_of = {m.id: m.group for m in client.matches.groups(name)}
        assert group_of["b"] == group_of["x"] != group_of.get("a")
    assert [m.probability for m in client.matches.groups(name) if m.id == "x"] == [1]


@pytest.mark.parametrize("options", [{}, {"one_to_one": True}, {"min_score": 0.9, "min_probability": 0.9}])
def test_two_lists_obey_verdicts_given_either_way_round(client, two, options):
    client.verdicts.add(*two[::-1], verdicts=[("p0", "p0b", False), ("maria", "p3b", True), ("mario", "p3b", True)])
    run(client, *two, fields=FIELDS, **options)
    found = [(m.id, m.match_id, m.probability) for m in client.matches.list(*two)]
    assert found[0][:2] != ("p0b", "p0")
    assert sorted(found[1:3]) == [("p3b", "maria", 1), ("p3b", "mario", 1)]
    assert found[3][0] == "p6b"


def test_copies_and_texts_that_lose_their_choices_still_get_one_each(client, name):
    client.corpora.add(name, ({"id": n, "text": f"acme {n}" if n < 50 else "zeta works"} for n in range(100)))
    client.corpora.add(
        f"{name}-r", ({"id": n, "text": f"acme {'x' * n}" if n < 41 else "zeta work"} for n in range(1, 81))
    )
    assert run(client, name, f"{name}-r", one_to_one=True)["matched"] == 80
    matches = [m for m in client.matches.list(name, f"{name}-r") if m.match_id]
    assert len({m.match_id for m in matches}) == 80
    # Every right zeta goes to a zeta. The last few acmes are unlikely for every text that is left.
    assert sum(m.text[0] == m.match_text[0] == "z" for m in matches) == 40
    assert all(m.text[0] == m.match_text[0] or m.probability < 0.001 for m in matches)


def test_a_new_record_gets_what_the_job_would_give_it(client, two):
    teach(client, *two, rounds=2)
    for match in [m for m in client.matches.list(*two) if m.probability < 1][:8]:
        record = {"text": match.text, "Street": match.metadata["street"], "born": match.metadata["born"]}
        (found,) = client.matches.look_up(*two, record=record, k=1, explain=True)
        assert (found.match_id, found.score, found.calibrated) == (match.match_id, match.score, match.calibrated)
        assert found.probability == pytest.approx(match.probability, abs=0.01)
        assert sum(word.share for word in found.explanation) == pytest.approx(found.score, abs=2e-4)
    assert client.matches.look_up(*two, record="nobody whom they know", min_probability=0.5) == []
    client.verdicts.withdraw(*two, pairs=client.verdicts.list(*two))
    assert client.verdicts.add(*two, verdicts=[("p90b", "p90", False), ("p90b", "maria", True)]).added == 2
    held = client.matches.look_up(*two, record=next(row for row in PEOPLE if row["id"] == "p90b"))
    assert (held[0].match_id, held[0].probability) == ("maria", 1) and "p90" not in [m.match_id for m in held]


def test_a_look_up_sees_a_followed_tables_pending_rows(fresh):
    live = fresh()
    live.start_worker(1)
    live.sql("""
        CREATE TABLE public.firm (id serial PRIMARY KEY, name text, town text);
        INSERT INTO public.firm (name, town)
        VALUES ('Harwick Limited', 'Leeds'), ('Harwick Limited', 'Leeds'), ('Bo', 'Ely')""")
    matches = live.client.matches
    live.client.corpora.follow("firms", "public.firm", text_column="name", metadata_column="town").wait(120)
    with pytest.raises(nearsay.NotFoundError, match="run `nearsay match`"):
        matches.look_up("firms", record="Harwick")
    matches.find("firms", within="town").wait(120)

    def found(text, town, **more):
        record = {"text": text, "town": town, **more}
        return [m.match_id for m in matches.look_up("firms", record=record, min_probability=0.3, wait=30)]

    assert (found("Harwick Ltd", "Leeds"), found("Harwick Ltd", "Ely")) == (["1", "2"], [])
    assert found("Harwick Limited", "Leeds", id=1) == ["2"]
    live.sql("INSERT INTO public.firm VALUES (9, 'Quetzal Bakery', 'Ely'); DELETE FROM public.firm WHERE id = 1")
    assert (found("Quetzal Bakery", "Ely"), found("Harwick Ltd", "Leeds")) == (["9"], ["2"])
    for record, cause in (("Harwick", "within 'town'"), ({"text": " ", "town": "Ely"}, "blank")):
        with pytest.raises(nearsay.InputError, match=cause):
            matches.look_up("firms", record=record)
    live.kill(live.processes[0])
    live.sql("DELETE FROM public.firm")
    with pytest.raises(nearsay.UnavailableError, match="still lacks rows"):
        matches.look_up("firms", record={"text": "Bo", "town": "Ely"}, wait=0.1)


def test_mistakes_are_refused(live, client, one):
    for options, cause in (
        ({"fields": ["Street"]}, "'Street'; its keys are 'born', 'street'"),
        ({"one_to_one": True}, "need two corpora"),
        ({"min_probability": 90}, "min_probability"),
    ):
        with pytest.raises(nearsay.InputError, match=cause):
            client.matches.find(one, **options)
    assert "--limit would be ignored" in live.refusal("match", one, "--ask", 5, "--limit", 2)


@pytest.mark.parametrize("texts", [["alone"], ["!!!", "???"], ["one thing", "quite another"]])
def test_a_list_with_nothing_to_join_has_no_groups(client, name, texts):
    client.corpora.add(name, texts)
    assert run(client, name, explain=True)["groups"] == 0
    assert len(client.matches.ask(name)) <= 1 and client.matches.look_up(name, record="!") == []
