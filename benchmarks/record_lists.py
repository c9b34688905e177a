"""The lists of records on which `match` is measured, with the right answers: public ones, and made-up ones."""

import csv
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from pathlib import Path

Record = dict[str, str]
Pair = tuple[int, int]

# Settings were chosen on these AutoFJ tasks, and the built-in weights learned from them.
TUNED_TASKS = ("Amphibian", "Case", "Drug", "FootballMatch", "Hospital")
FEBRL_FIELDS = ("street_number", "address_1", "address_2", "suburb", "postcode", "state", "date_of_birth")
SHORT = {
    "street": "St", "road": "Rd", "avenue": "Ave", "crescent": "Cres", "place": "Pl", "circuit": "Cct", "drive": "Dr",
    "north": "N", "south": "S", "east": "E", "west": "W", "limited": "Ltd", "company": "Co", "incorporated": "Inc",
    "international": "Intl", "services": "Svcs", "centre": "Ctr", "and": "&", "brothers": "Bros",
}  # fmt: skip


@dataclass(frozen=True)
class Lists:
    """Each record has a "text" and the `fields`. `same` has the places of the true pairs."""

    left: list[Record]
    right: list[Record] | None
    fields: Sequence[str]
    same: frozenset[Pair]

    def with_fields(self, *fields: str) -> "Lists":
        return replace(self, fields=fields)

    def with_text(self, field: str) -> "Lists":
        """The same, as if that field had been imported as the text, and the text as a field."""
        exchanged = [record | {"text": record[field] or "-", field: record["text"]} for record in self.left]
        return replace(self, left=exchanged)

    def swapped(self) -> "Lists":
        return Lists(self.right or [], self.left, self.fields, frozenset((b, a) for a, b in self.same))

    def joined(self) -> "Lists":
        """The same, as if the fields had been imported as part of the text."""
        keys = ("text", *self.fields)
        left, right = (
            [{"text": " ".join(r[key] for key in keys)} for r in side or ()] for side in (self.left, self.right)
        )
        return Lists(left, right or None, (), self.same)

    def split(self) -> "Lists":
        """One list as two. Three in four of the records that repeat no earlier one go on the right."""
        repeats = {b for _, b in self.same}
        right = {at: n for n, at in enumerate([at for at in range(len(self.left)) if at not in repeats and at % 4])}
        left = {at: n for n, at in enumerate([at for at in range(len(self.left)) if at not in right])}
        same = frozenset((left[b], right[a]) for a, b in self.same if a in right)
        return Lists([self.left[at] for at in left], [self.left[at] for at in right], self.fields, same)


def _read(path: Path, *text: str) -> list[Record]:
    with path.open(encoding="utf-8", newline="") as file:
        return [row | {"text": " ".join(row[key] for key in text).strip() or "-"} for row in csv.DictReader(file)]


def _places(records: Iterable[Record], key: str) -> dict[str, list[int]]:
    places = defaultdict(list)
    for at, record in enumerate(records):
        places[record[key]].append(at)
    return places


def _between(left: list[Record], key: str, right: list[Record], right_key: str) -> frozenset[Pair]:
    theirs = _places(right, right_key)
    return frozenset(pair for entity, ours in _places(left, key).items() for pair in product(ours, theirs[entity]))


def _one_list(records: list[Record], key: str, fields: Sequence[str]) -> Lists:
    return Lists(
        records, None, fields, frozenset(p for at in _places(records, key).values() for p in combinations(at, 2))
    )


def abt_buy(data: Path) -> Lists:
    abt, buy = (_read(data / "abt-buy" / f"AbtBuy_{shop}.csv", "title") for shop in ("Abt", "Buy"))
    return Lists(abt, buy, ("description", "price"), _between(abt, "unique_id", buy, "unique_id"))


def amazon_google(data: Path) -> Lists:
    left, right = (_read(data / "amazon-google" / f"{side}.csv", "title") for side in ("left", "right"))
    ours, theirs, judged = _places(left, "id"), _places(right, "id"), _read(data / "amazon-google" / "pairs.csv")
    same = (p for row in judged if row["same"] == "yes" for p in product(ours[row["id"]], theirs[row["match_id"]]))
    return Lists(left, right, ("manufacturer", "price"), frozenset(same))


def febrl(data: Path) -> Lists:
    return _one_list(_read(data / "febrl" / "people.csv", "given_name", "surname"), "person", FEBRL_FIELDS)


def autofj(data: Path, task: str, *, thinned: bool = False) -> Lists:
    """Every name has a counterpart, unless the right list is `thinned` by a quarter."""
    left, right = (
        _read(data / "autofj" / task / "gt.csv", "title_r"),
        _read(data / "autofj" / task / "left.csv", "title"),
    )
    right = [record for at, record in enumerate(right) if at % 4 or not thinned]
    return Lists(left, right, (), _between(left, "id_l", right, "id"))


class _Maker:
    """Makes up records from the names of people, streets and towns that Febrl's records have more than once."""

    def __init__(self, data: Path, seed: int) -> None:
        self.chance, rows = random.Random(seed), _read(data / "febrl" / "people.csv")
        self._values = {}
        for key in ("given_name", "surname", "address_1", "suburb"):
            places = _places(rows, key)
            values = [row[key].title() for row in rows if row[key]]
            self._values[key] = [value for value in values if len(places[value.lower()]) > 2] or values

    def one(self, key: str) -> str:
        return self.chance.choice(self._values[key])

    def may(self, probability: float) -> bool:
        return self.chance.random() < probability

    def place(self) -> Record:
        side = self.chance.choice(("North ", "South ", "East ", "West ")) * self.may(0.3)
        street = f"{int(self.chance.paretovariate(0.5) * 3) % 900 + 1} {side}{self.one('address_1')}"
        town = self._values["suburb"][int(self.chance.random() ** 3 * len(self._values["suburb"]))]
        return {"street": street, "town": town, "phone": self.phone()}

    def phone(self) -> str:
        return f"0{self.chance.randint(20, 24)} {self.chance.randint(1000, 9999)} {self.chance.randint(1000, 9999)}"

    def mistyped(self, text: str) -> str:
        at = self.chance.randrange(1, max(len(text) - 1, 2))
        letter = self.chance.choice("0123456789" if text[at : at + 1].isdigit() else "aeinrstlh")
        middle = self.chance.choice((letter + text[at + 1 : at + 2], text[at + 1 : at + 2], text[at : at + 2][::-1]))
        return text[:at] + middle + text[at + 2 :]

    def retyped(self, record: Record) -> Record:
        """The record as someone else might have entered it."""
        record = record | (self.place() if self.may(0.04) else {"phone": self.phone()} if self.may(0.15) else {})
        record["phone"] = record["phone"].replace(" ", self.chance.choice(("", " ", "-")))
        for key, value in record.items():
            if key != "entity":
                words = [SHORT.get(word.lower(), word) if self.may(0.5) else word for word in value.split()]
                value = " ".join(words[:-1] if len(words) > 2 and key != "phone" and self.may(0.15) else words)
                record[key] = (
                    "" if key != "text" and self.may(0.15) else self.mistyped(value) if self.may(0.15) else value
                )
        return record

    def lists(self, size: int, related: Callable[[], list[Record]], rename: Callable[[str], str]) -> Lists:
        records: list[Record] = []
        while len(records) < size:
            for first in related():
                records.append(first := first | {"entity": str(len(records))})
                while self.may(0.35):
                    records.append(self.retyped(first | {"text": rename(first["text"])}))
        records = records[:size]
        self.chance.shuffle(records)
        return _one_list(records, "entity", [key for key in records[0] if key not in ("text", "entity")])


def people(data: Path, size: int, seed: int = 0) -> Lists:
    """People in households, who share a surname, an address and often a phone. Some have nearly the same name."""
    make = _Maker(data, seed)
    chance = make.chance

    def household() -> list[Record]:
        surname, place, names = make.one("surname"), make.place(), [make.one("given_name")]
        while make.may(0.3):
            stem = names[0].rstrip("aeiou")
            alike = stem + ("o" if names[0].endswith("a") else "a")
            names.append(alike if make.may(0.3) else make.one("given_name"))
        return [
            {"text": f"{name} {surname}", **place, **({"phone": make.phone()} if make.may(0.5) else {})}
            | {"born": f"{chance.randint(1940, 2015)}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"}
            for name in dict.fromkeys(names)
        ]

    def rename(name: str) -> str:
        given, surname = name.split(" ", 1)
        others = f"{given[0]}. {surname}", f"{surname}, {given}", f"{given} {chance.choice('ABJLM')} {surname}"
        return (
            chance.choice((*others, f"Dr {name}", f"{given[: 4 if len(given) > 5 else 1]} {surname}"))
            if make.may(0.35)
            else name
        )

    return make.lists(size, household, rename)


def firms(data: Path, size: int, seed: int = 0) -> Lists:
    """The sites of firms. Some firms have several sites, each a thing of its own, and some share a building."""
    make = _Maker(data, seed)
    trades = "Logistics,Dental Centre,Brothers,Child Care Centre,and Sons,Motors,International,Legal Services,Bakery"

    def name() -> str:
        owner = make.one("surname") + f" {make.one('surname')}" * make.may(0.3)
        owner = "".join(make.chance.sample("ABCDEFGHJKLMPRSTW", 3)) if make.may(0.15) else owner
        form = make.chance.choice(("Limited", "Company", "Incorporated", "", ""))
        return f"{owner} {make.chance.choice(trades.split(','))} {form}".strip()

    def sites() -> list[Record]:
        found = [{"text": name(), **make.place()}]
        while make.may(0.2):
            place = make.place()
            branch = {"text": found[0]["text"] + f" {place['town']}" * make.may(0.6), **place}
            found.append(branch if make.may(0.7) else found[0] | {"text": name(), "phone": make.phone()})
        return found

    def rename(name: str) -> str:
        first, rest = name.split(" ", 1)
        others = f"The {name}", f"{make.one('surname')} Group - {name}", f"{name} ({make.one('suburb')})"
        name = f"{'.'.join(first)}. {rest}" if first.isupper() and make.may(0.5) else name
        return make.chance.choice(others) if make.may(0.25) else name

    return make.lists(size, sites, rename)


def register(data: Path, size: int, seed: int = 0) -> Lists:
    """People who mostly live apart, in many short fields. Any field may be mistyped, out of date or misplaced."""
    make = _Maker(data, seed)
    chance, records = make.chance, list[Record]()

    def person() -> Record:
        number, street = make.place()["street"].split(" ", 1)
        born = f"{chance.randint(1, 28):02}{chance.randint(1, 12):02}{chance.randint(1930, 2015)}"
        names = {"given": make.one("given_name"), "surname": make.one("surname"), "born": born}
        codes = {"postcode": str(chance.randint(1000, 4000)), "region": chance.choice("AAABBCDEF") * 2}
        return {**names, "number": number, "street": street, "town": make.one("suburb"), **codes}

    def spoiled(record: Record) -> Record:
        record, other = dict(record), person()
        for _ in range(chance.randint(1, 5)):
            key, neighbour = chance.sample(list(other), 2)
            faults = [make.mistyped(record[key])] * 5 + ["", "", other[key], other[key], record[neighbour]]
            record[key] = chance.choice(faults)
        return record

    while len(records) < size:
        first = person() | {"entity": str(len(records))}
        if records and make.may(0.15):
            first = records[-1] | {key: first[key] for key in ("given", "born", "entity")}
        records += [*(spoiled(first) for _ in range(chance.choice((0, 0, 1, 1, 2, 4)))), first]
    records = [record | {"text": f"{record['given']} {record['surname']}".strip() or "-"} for record in records[:size]]
    chance.shuffle(records)
    return _one_list(records, "entity", ("number", "street", "town", "postcode", "region", "born"))


def products(data: Path, size: int, seed: int = 0) -> Lists:
    """Two shops' goods. The goods of a series differ only in a size, a colour or part of the model number."""
    make = _Maker(data, seed)
    chance, shops = make.chance, (list[Record](), list[Record]())
    brands, kinds = [make.one("surname") for _ in range(40)], [make.one("suburb").split()[0] for _ in range(60)]
    patter, colours = [make.one("address_1").split()[0] for _ in range(1_500)], ("Black", "White", "Silver", "Red")

    def words(most: int) -> list[str]:
        return [patter[int(chance.random() ** 3 * len(patter))] for _ in range(chance.randint(1, most))]

    def offer(shop: int, brand: str, name: list[str], code: str, blurb: list[str], price: float) -> Record:
        code = code if make.may(0.5) else code[: -make.may(0.3) or None].replace("-", "")
        title = [brand, *(word for word in name if make.may(0.75)), *words(4) * make.may(0.5)]
        title.insert(chance.choice((1, len(title))), code * make.may(0.8))
        own = [word for word in blurb if make.may(0.5)] + words(12)
        told = [*words(6), *name[: chance.randint(0, 3)]] * make.may(0.6) if shop else [*title, code, *own]
        cost = f"{price * chance.lognormvariate(0, 0.25):.2f}" * make.may(0.55)
        return {
            "text": " ".join(filter(None, title)),
            "brand": brand * make.may(0.7),
            "about": " ".join(told),
            "price": cost,
        }

    while len(shops[0]) < size // 2:
        brand, name, blurb = chance.choice(brands), [*words(4), chance.choice(kinds)], words(30)
        series, price = "".join(chance.sample("ABCDEFGHKLMPRSTVWX", 3)), chance.lognormvariate(4.5, 1.2)
        for model in chance.sample(range(10, 990, 10), chance.choice((1, 1, 2, 3))):
            measure = f"{chance.randint(2, 60)} {chance.choice(('cm', 'GB', 'W', 'Pack'))}"
            for colour in chance.sample(colours, chance.choice((1, 1, 1, 2))):
                goods = (
                    brand,
                    [measure, *name, colour],
                    f"{series}-{model}{colour[0]}",
                    blurb,
                    price * (1 + model / 900),
                )
                entity = {"entity": f"{series} {model} {colour}"}
                for shop, offers in enumerate(shops):
                    offers += [offer(shop, *goods) | entity for _ in range(make.may(0.88) + make.may(0.03))]
    return Lists(*shops, ("about", "price"), _between(shops[0], "entity", shops[1], "entity"))


def near_misses(data: Path, size: int, seed: int = 0) -> Lists:
    """Names that the right list writes another way, beside other names that are written nearly alike."""
    make = _Maker(data, seed)
    chance, left, right = make.chance, list[Record](), list[Record]()

    def ways() -> tuple[str, str, str]:
        """A name, the same written another way, and another name."""
        word, given, other = make.one("surname"), make.one("given_name"), make.one("given_name")
        letters, number = chance.sample("ABCDEFGHJKLMPRSTW", 4), chance.randint(1, 99)
        (long, short), (side, far) = (
            chance.choice([*SHORT.items()][:7] + [*SHORT.items()][11:17]),
            chance.sample([*SHORT][7:11], 2),
        )
        dotted = (
            "".join(f"{letter}." for letter in each)
            for each in (letters[:3], chance.sample(letters, chance.randint(2, 3)))
        )
        ours, near = dotted
        return chance.choice([
            (f"{word} {short}", f"{word} {long}", f"{make.mistyped(word)} {short}"),
            (f"{ours} {long}", f"{''.join(letters[:3])} {long}", f"{near} {long}"),
            (f"{number} {SHORT[side]} {word} St", f"{number} {side} {word} Street", f"{number} {SHORT[far]} {word} St"),
            (f"{word} {number / 10} kg", f"{word} {number}00 g", f"{word} {number / 10 + 1} kg"),
            (f"{given[0]}. {word}", f"{given} {word}", f"{other[:3]} {word}"),
        ])  # fmt: skip

    for entity in map(str, range(size // 3)):
        name, same, other = ways()
        name, same = (same, name) if make.may(0.2) else (name, same)
        left.append({"text": name, "entity": entity})
        right += [{"text": same, "entity": entity}] * make.may(0.85) + [{"text": other, "entity": ""}] * make.may(0.6)
    return Lists(left, right, (), _between(left, "entity", right, "entity"))
