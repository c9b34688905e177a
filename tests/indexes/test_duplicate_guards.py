"""What keeps texts out of one group, however well they score."""

import itertools
import random
from functools import partial

import numpy as np
import pytest

import nearsay
from duplicate_cases import BED, REWORDINGS, SWAPPED, VARIANTS, texts_of
from nearsay.algorithms.bags import Lists
from nearsay.algorithms.passages import SHINGLE, covering, hashed, sequence_hashes, shingles
from nearsay.duplicates import guards, variants
from nearsay.duplicates.guards import agreeing
from nearsay.duplicates.reading import Reading
from nearsay.duplicates.words import Meanings
from nearsay.jobs.run import run_step
from nearsay.jobs.submit import submit
from nearsay.spaces.space import find_space

FOOTER = (
    "This message and any attachments are confidential and intended solely for the addressee. If you are not the"
    " intended recipient, notify the sender immediately and delete every copy. Acme Trading Limited is registered in"
    " England and accepts no liability for viruses."
)
TICKETS = [
    "The printer is jammed", "I want a refund", "Password reset", "My card is broken", "My screen is broken", "Invoice",
]  # fmt: skip
TWINS = ["My parcel has still not arrived", "my parcel still hasn't arrived"]
LAYOUTS = {
    "footer": f"{{}}.\n\n{FOOTER}",
    "run-on": f"{{}} {FOOTER}",
    "header": f"{FOOTER}\n{{}}",
    "quoted": "> Thank you for writing to the Acme help desk\n> Describe your problem below this line\n{}\n"
    "> Our agents answer on working days\n> Attach screenshots where possible and keep the subject line unchanged",
    "markup": '<div class="mail body"><p style="font-family: Arial, sans-serif; color: black; text-align: left">{}'
    "&nbsp;</p></div>",
}
LONG = (
    "I ordered a blue winter jacket from your shop last week and the courier left the parcel outside in the rain."
    " The box was completely soaked and the jacket inside has large stains on both sleeves."
    " I would like you to send a replacement or refund the full price to my card."
)


def kept_by_rules(texts):
    """`agreeing`, with no word's meaning known."""
    return agreeing([*map(Reading, texts)], (), Meanings(vectors_of=None))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Camcorder FS10", "Camcorder XS10"),
        ("Camcorder FS10 black", "Camcorder FS10B black"),
        ("two tickets", "three tickets"),
        ("twenty tickets", "twenty-one tickets"),
        ("balance is -50", "balance is 50"),
        ("due 03/04/2025", "due 04/03/2025"),
        ("due on 3 March", "due on 3 May"),
        ("2 adults and 3 children", "3 adults and 2 children"),
        ("refund $50", "refund £50"),
        ("Upgrade to plan A", "Upgrade to plan B"),
        ("Sony case LCSCSQ", "Sony case LCSTWA"),
        ("it is working", "it is not working"),
        ("it works", "it doesnt work"),
        ("I can log in", "I cannot log in"),
        ("room with a view", "room without a view"),
        ("the invoice is paid", "the invoice is unpaid"),
        ("a refundable fare", "a non-refundable fare"),
        ("I can't lock it", "I can't unlock it"),
        ("alerts are enabled", "alerts are disabled"),
        ("the code is valid", "the code is invalid"),
        ("export is working but import is not working", "export is not working but import is working"),
        ("I can log in but not pay", "I can pay but not log in"),
        ("Der Export funktioniert", "Der Export funktioniert nicht"),
        ("ça marche", "ça ne marche pas"),
        ("Экспорт работает", "Экспорт не работает"),
        ("导出可以用", "导出不可以用"),
        ("ログインできます", "ログインできません"),
    ],
)
def test_these_disagree(a, b):
    assert kept_by_rules([a, b]) == kept_by_rules([b, a]) == [0]


@pytest.mark.parametrize(
    "texts",
    [
        ["It is not working", "it isn’t working", "IT ISNT WORKING!", "it isn t working"],
        ["I cannot log in", "I can't log in", "I can not log in", "I am unable to log in"],
        ["a non-refundable fare", "a nonrefundable fare", "the fare is not refundable"],
        ["The ATM did not accept my card", "My card was not accepted by the ATM"],
        ["Printer LX-M4720DW 8GB", "printer lxm4720dw, 8 GB", "Printer LX M4720DW 8gb"],
        ["invoice 1234 for 1,500 euros", "1500 euros for invoice #1234", "Invoice no. 1234 for 1500 euros"],
        ["two tickets", "2 tickets"],
        ["a discount on my invoice", "a reduction on my bill"],
    ],
)
def test_these_agree(texts):
    assert kept_by_rules(texts) == [*range(len(texts))]


def test_a_text_that_agrees_with_two_others_does_not_join_them():
    for texts in (["the door", "the door is locked", "the door is unlocked"], ["the plan", "plan B", "plan C"]):
        assert len(kept_by_rules(texts)) == 2


@pytest.fixture
def kept(live):
    """`agreeing`, with the built-in space's meanings."""
    db = live.client._service.db
    with db.snapshot() as tx:
        meanings = Meanings(partial(find_space(db, tx, "default").vectors, tx))

        def kept(texts, *ignore):
            readings = [*map(Reading, texts)]
            meanings.learn(word for text in readings for word in text.words)
            return [texts[place] for place in agreeing(readings, ignore, meanings)]

        yield kept


def pairs_of(cases):
    return [pair for case in cases for pair in itertools.permutations(texts_of(case), 2)]


@pytest.mark.parametrize(("guard", "cases"), [("variants", VARIANTS), ("order", SWAPPED)])
def test_different_things_disagree_until_their_guard_is_off(kept, guard, cases):
    assert [pair for pair in pairs_of(cases) if len(kept(pair)) == 2] == []
    assert [pair for pair in pairs_of(cases) if len(kept(pair, guard, "numbers")) == 1] == []


def test_rewordings_agree(kept):
    assert [pair for pair in pairs_of(REWORDINGS) if len(kept(pair)) == 1] == []


def test_no_two_texts_of_a_group_differ_in_size_colour_or_direction(kept):
    rng = random.Random(0)
    sizes = {"": None, "small": 1, "large": 2, "big": 2}
    colours = {"": None, "teal": 1, "crimson": 2, "crimsom": 2}
    routes = {"": None, "from Leeds to York": 1, "to York from Leeds": 1, "from York to Leeds": 2}
    meanings = {
        f"Send the {size} {colour} sofa {route}": (sizes[size], colours[colour], routes[route])
        for size, colour, route in itertools.product(sizes, colours, routes)
    }
    for _ in range(100):
        group = kept(["Send the sofa", *rng.sample(sorted(meanings), 12)])[1:]
        assert group
        assert all(len(set(values) - {None}) <= 1 for values in zip(*map(meanings.get, group), strict=True)), group


def test_the_words_compared_grow_no_faster_than_a_group(kept, monkeypatch):
    compared, compare = [], variants.are_forms_of_one_word
    monkeypatch.setattr(variants, "are_forms_of_one_word", lambda a, b: compared.append(a) or compare(a, b))
    word = "notifications"
    typos = {word[:at] + letter + word[at:] for at in range(2, 12) for letter in "bdghjkmpqvwxz"}
    texts = [
        f"{opening} stop the {typo}" for typo in [word, *sorted(typos)] for opening in ("I want to", "Can you", "Do")
    ]
    assert kept(texts) == texts
    assert len(compared) < 10 * len(texts)


def test_shingles_mark_the_words_in_shared_runs():
    rng = random.Random(0)
    texts = [rng.choices("ab", k=rng.randint(0, 20)) for _ in range(30)]
    lists = Lists(hashed(itertools.chain(*texts)), np.array([*map(len, texts)]))
    found, wanted = shingles(lists), list("abaaba")
    (sought,) = set(shingles(Lists(hashed(wanted), np.array([SHINGLE]))).tolist()) - {0}
    expected = [
        any(text[start : start + SHINGLE] == wanted for start in range(max(at - SHINGLE + 1, 0), at + 1))
        for text in texts
        for at in range(len(text))
    ]
    assert any(expected)
    assert (covering((found == sought) * 1) > 0).tolist() == expected
    assert len(set(sequence_hashes(lists).tolist())) == len({*map(tuple, texts)})


def grouped(live, name, **options):
    submit(live.client._service, "duplicates", {"index": name, **options}).wait()
    found = {}
    for member in live.client.duplicates.list(name):
        found.setdefault(member.representative, set()).add(member.id)
    return sorted(map(sorted, found.values()))


@pytest.fixture(scope="module", params=["default", "default@1"])
def cases(request, live):
    """Each case is a tenant, and its texts' ids are its name and their places."""
    unpunctuated = FOOTER.lower().replace(".", "")
    texts = {
        "codes": [f"Canon VIXIA digital camcorder with zoom lens {code}" for code in ("FS10", "FS11")],
        "digits": [f"I ordered {n} boxes of printer paper for the office" for n in ("1", "2", "two", "some")],
        "negated": ["The export is working", "The export is not working", "the export isn't working!"],
        "bag": ["Send 100 from 1234 to 5678", "Send 100 from 5678 to 1234", "send 100 from 1234 to 5678."],
        "long": [
            LONG,
            LONG.replace("large", "big"),
            LONG.replace("completely", "totally"),
            f"Hi Anna,\n{LONG}\nRegards,\nJohn Smith",
            LONG.replace("ordered", "bought").upper(),
        ],
        "orders": [f"i want to {verb} my order {unpunctuated}" for verb in ("cancel", "track", "return")],
        "pair": [f"{ticket}. {LONG.replace('e ', 'y ')}" for ticket in TICKETS[:2]],
        **{kind: [layout.format(ticket) for ticket in [*TWINS, *TICKETS, ""]] for kind, layout in LAYOUTS.items()},
    }  # fmt: skip
    name = f"guards-{request.param[-1]}"
    rows = [
        {"id": f"{case} {n}", "text": text, "metadata": {"case": case}}
        for case, each in texts.items()
        for n, text in enumerate(each)
    ]
    live.indexed(name, rows, request.param)
    return name


def test_only_true_duplicates_group(live, cases):
    expected = {"digits": [1, 2], "negated": [1, 2], "bag": [0, 2], "long": range(5), **dict.fromkeys(LAYOUTS, (0, 1))}
    found = grouped(live, cases, within="case")
    assert found == sorted([f"{case} {n}" for n in places] for case, places in expected.items())


def test_by_score_alone_the_others_group_too(live, cases):
    found = grouped(live, cases, within="case", score_only=True)
    for case in ("codes", "bag", "pair", "run-on"):
        assert any({f"{case} 0", f"{case} 1"} <= set(group) for group in found), case
    assert max(len(group) for group in found if group[0].startswith("footer")) > 6


def test_a_footer_under_hundreds_of_texts_joins_only_duplicates(live, name):
    things = "printer kettle invoice bicycle passport mattress router guitar sofa camera helmet lamp".split()  # noqa: SIM905
    faults = ["arrived broken", "was stolen", "smells of smoke", "costs too much", "needs cleaning", "looks purple"]
    tickets = [f"{thing} {fault}" for thing in things for fault in faults]
    texts = [f"{ticket}\n{footer}" for footer in (FOOTER, LONG) for ticket in [*TWINS, *tickets]]
    live.indexed(name, [{"id": f"{n:03}", "text": text} for n, text in enumerate(texts)])
    assert grouped(live, name) == [["000", "001"], ["074", "075"]]
    members = list(live.client.duplicates.list(name))
    scored = live.client.compare_pairs([(texts[int(m.representative)], m.text) for m in members], index=name)
    assert [m.score for m in members] == pytest.approx([each.scores["blend"] for each in scored], abs=1e-3)


def test_each_guard_is_turned_off_alone(live, name):
    stamps = ["2025-03-01T12:00:01.532Z", "2026-11-28T23:41:17.004Z", "Mon Dec  8 9:15:02 PM", "Tue, 14 Jan 2025 07:00"]
    disclaimer = "Please note that the shared office printers on the upper floors are serviced by an outside company."
    texts = {
        "numbers": [f"{stamp} ERROR disk full at writer.py:{17 * n}" for n, stamp in enumerate(stamps)],
        "negations": [f"The invoice for the office furniture delivery is {state}" for state in ("paid", "not paid")],
        "variants": [f"{BED}, {size}" for size in ("Small", "Large")],
        "order": ["Train tickets from Leeds to Bristol", "Train tickets from Bristol to Leeds"],
        "boilerplate": [f"{ticket}. {disclaimer} {FOOTER}" for ticket in ("Printer", "My printer is jammed with paper")]
        + [f"{disclaimer} {FOOTER}"],
    }
    rows = [{"id": f"{guard} {n}", "text": text} for guard, each in texts.items() for n, text in enumerate(each)]
    others = [f"{stamps[0]} ERROR disk not full at writer.py:3", f"{stamps[0]} ERROR disk full at reader.py:5"]
    live.indexed(name, [*rows, *({"id": text, "text": text} for text in others)])
    assert grouped(live, name) == []
    for guard, each in texts.items():
        assert grouped(live, name, ignore=[guard]) == [[f"{guard} {n}" for n in range(len(each))]]
    with pytest.raises(nearsay.InputError, match=r"numbers.*negations.*variants.*order.*boilerplate"):
        grouped(live, name, ignore=["colours"])


def test_a_crowd_of_variants_is_not_tried_pair_by_pair(fresh, monkeypatch):
    """The steps run in this process, and their arguments lack `ignore`, as those stored by release 2 do."""
    live, tried, compare = fresh(), [], variants.Variants.allows
    monkeypatch.setattr(guards, "_MAX_VARIANTS_IN_A_ROW", 5)
    monkeypatch.setattr(variants.Variants, "allows", lambda *given: tried.append(1) or compare(*given))
    names = [f"{a}{b}ton" for a in ("ba", "cho", "dri", "fle", "gu", "kni", "mo", "pre") for b in ("lk", "mps", "rth")]
    texts = [LONG.replace("courier", f"courier {name}") for name in names]

    def finish(job):
        while steps := live.sql("SELECT id FROM nearsay.job_step WHERE state = 'queued' ORDER BY id"):
            live.sql("UPDATE nearsay.job_step SET arguments = arguments #- '{search,ignore}' RETURNING id")
            run_step(live.client._service, steps[0]["id"], "test")
        return job.wait(0)

    finish(live.client.corpora.add("crowd", [*texts, texts[-1].replace("large", "big")]))
    finish(live.client.indexes.build("crowd", corpus="crowd"))
    result = finish(live.client.duplicates.find("crowd"))
    assert (result["groups"], result["texts"]) == (1, 2)
    assert len(texts) < len(tried) <= 7 * len(texts)
