"""A made-up list of people, a third of whom are entered twice."""

import random

FIELDS = ["street", "born"]


def people(count, seed=0):
    """A second entry's id is the first's with a b added. Some people share a surname and a street."""
    rng, rows = random.Random(seed), []

    def word():
        return "".join(rng.choice("bdgklmnprst") + rng.choice("aeiou") for _ in range(3)).title()

    def mistyped(text):
        # A given name without its last vowel would pass for another person's, as Daniel and Daniela do.
        at = rng.choice([at for at in range(1, len(text) - 2) if text[at + 1] != " "])
        return text[:at] + text[at + 1 :]

    surname = street = ""
    for number in range(count):
        if not number or rng.random() < 0.7:
            surname, street = word(), f"{rng.randint(1, 99)} {word()} Road"
        born = f"19{rng.randint(30, 99)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        rows.append(first := {"id": f"p{number}", "text": f"{word()} {surname}", "street": street, "born": born})
        if number % 3 == 0:
            again = {"id": f"p{number}b", "text": mistyped(first["text"]), "street": street.replace("Road", "Rd")}
            rows.append(first | again | ({rng.choice(FIELDS): None} if rng.random() < 0.4 else {}))
    return rows


def are_same(a, b):
    return a.rstrip("b") == b.rstrip("b")
