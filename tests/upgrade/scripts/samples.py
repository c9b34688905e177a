"""Made-up inputs, the same for every version of nearsay."""

import random

import toy
import toy_cells
import toy_teacher

WORDS = [
    "money", "lender", "bank", "river", "shore", "dog", "hound", "bread",
    "card", "cards", "fee", "fees", "lost", "late", "refund", "printer", "paper", "jam",
]  # fmt: skip
_random = random.Random(0)

PLAIN = [
    {"id": f"p{n}", "text": " ".join(_random.choices([*WORDS, "the", "of"], k=5)), "topic": "abc"[n % 3]}
    for n in range(30)
]
# What a later analysis reads differently.
UNTIDY = "the LX-M4720DW printer at the café has <b>error</b> 1234 &amp; C++"
MESSY = [
    *PLAIN,
    *(
        {"id": f"m{n}", "text": text, "topic": "d"}
        for n, text in enumerate(
            [UNTIDY, UNTIDY, "error 4321 on a 10/100 card", "cafe Résumé™ of C# fees", "<p>lost&nbsp;card</p>", "!!!"]
        )
    ),
]
PAIRS = [(a["text"], b["text"], n % 5) for n, (a, b) in enumerate(zip(MESSY, reversed(MESSY), strict=True))]

# Every blue ticket is recent, so that one topic is new.
TICKETS = [
    ticket | {"day": "2025-02-10" if ticket["team"] == "blue" or n % 4 == 0 else "2025-01-10"}
    for n, ticket in enumerate(toy_teacher.tickets(240))
]
ASKED = [*toy_teacher.tickets(8, seed=1), {"id": "wordless", "text": "!!!"}]
# A search of up to 5,000 texts reads no cells.
FILED = toy_cells.RECORDS[:5_200]
FILED_QUERIES = [record["text"] for record in FILED[:3]]

PRODUCTS = ["oak garden bench", "steel kitchen knife", "wool winter scarf", "leather office chair", "glass flower vase"]
STOCK = [{"id": f"s{n}", "text": text, "shop": "ab"[n % 2]} for n, text in enumerate(PRODUCTS)]
ORDERS = [
    {"id": f"o{n}", "text": text, "shop": "ab"[n % 2]}
    for n, text in enumerate(["garden bench, oak", "kitchen knife", "scarf of wool", "oak bench", "volcano", "!!!"])
]
# Each text has copies, which any guard groups, and is far from all the others.
COPIES = [
    {"id": f"c{n}", "text": PRODUCTS[n % 5] + "!" * (n // 10), "shop": "ab"[n // 5 % 2], "open": n != 0}
    for n in range(30)
]
# So many share their last sentence that it counts as boilerplate.
_FOOTER = "This message and its attachments are confidential and are meant only for the person to whom they were sent."
_LETTERS = [" ".join(random.Random(n).sample(toy_teacher.VOCABULARY[1:], 8)) for n in range(40)]
SIGNED = [{"id": f"l{n}", "text": f"{text}. {_FOOTER}"} for n, text in enumerate([*_LETTERS, *_LETTERS[:5]])]


def write_vectors(folder):
    vectors = {word: [_random.gauss(0, 1) for _ in range(8)] for word in [*WORDS, "café", "1234"]}
    return toy.write_vectors(folder / "vectors.txt", vectors)


def write_parses(path, records):
    """As CoNLL-U, with each word hanging from the one before."""
    lines = []
    for record in records:
        words = enumerate(record["text"].split(), 1)
        lines += [f"# sent_id = {record['id']}", *(f"{n}\t{w}\t_\tX\t_\t_\t{n - 1}\tdep\t_\t_" for n, w in words), ""]
    path.write_text("\n".join(lines), encoding="utf-8")
    return path
