"""`classify` on tickets as they come: as e-mails, with several tags, from few examples, and with wrong labels.

The e-mails are made up (wrappings.py). With --dev, the queries and the wrappings are those for choosing settings.
"""

import json
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import nearsay
from classifying import Examples, asked, labels, read, splits, texts
from harness import deployment, parser, row, sized
from wrappings import DEV, TEST, Wrappings

_PARTS = ("mails", "tags", "few", "suspects", "next", "unmatched")
_SETS = ("banking77", "hwu64")
_FEW_WAYS = {
    "five a label": {},
    "five a label, fitted": {"fit": True, "label": "label", "teacher": sized("Xenova/all-MiniLM-L6-v2", "none")},
}
_SURE = 0.8


def indexed(client: nearsay.Client, name: str, examples: Examples, **options: object) -> str:
    rows = [{"id": str(at), "text": text, "label": label} for at, (text, label) in enumerate(examples)]
    if name in [index.name for index in client.indexes.list()]:
        return name
    client.corpora.add(name, rows).wait()
    client.indexes.build(name, corpus=name, **options).wait()
    return name


def mails(client: nearsay.Client, name: str, train: Examples, test: Examples, other: Examples, made: Wrappings) -> None:
    """The off-topic questions are those of the other data set."""
    queries = texts(test) + texts(other)[::3]
    forms = {
        "bare": queries,
        "e-mails": made.mails(queries, 1, background=False),
        "with background": made.mails(queries, 2, background=True),
    }
    wrapped = [*zip(made.mails(texts(train), 3, background=True), labels(train).tolist(), strict=True)]
    indexes = {"bare": indexed(client, name, train), "with background": indexed(client, f"{name}-mails", wrapped)}
    for examples, index in indexes.items():
        for form, given in forms.items():
            answers, confidence = asked(client, index, given)
            right, sure = answers[: len(test)] == labels(test), confidence >= _SURE
            row(name, examples, form, right.mean(), np.mean(sure[: len(test)]), np.mean(sure[len(test) :]))


def tags(client: nearsay.Client, data: Path, dev: bool) -> None:
    train, test = (
        [*map(json.loads, (data / "nlupp-banking" / f"{split}.jsonl").read_text().splitlines())]
        for split in ("train", "test")
    )
    if dev:
        train, test = [each for at, each in enumerate(train) if at % 5], train[::5]
    client.corpora.add("nlupp", train).wait()
    client.indexes.build("nlupp", corpus="nlupp").wait()
    answers = client.classify_many("nlupp", [each["text"] for each in test], label="tags")
    given = {(at, tag.label) for at, answer in enumerate(answers) for tag in answer.tags or ()}
    wanted = {(at, tag) for at, each in enumerate(test) for tag in each["tags"]}
    right = len(given & wanted)
    row("NLU++ banking", "micro-F1", "precision", "recall")
    row("default space", 2 * right / (len(given) + len(wanted)), right / len(given), right / len(wanted))


def accuracy(client: nearsay.Client, index: str, test: Examples) -> float:
    return float(np.mean(asked(client, index, texts(test))[0] == labels(test)))


def few(client: nearsay.Client, name: str, train: Examples, test: Examples, seeds: range) -> None:
    """Start from the labels' names alone, and then from five examples of each."""
    names = sorted(set(labels(train).tolist()))
    found = {
        "names alone": [
            accuracy(client, indexed(client, f"{name}-names", [(each.replace("_", " "), each) for each in names]), test)
        ]
    }
    for seed in seeds:
        rng = random.Random(seed)
        five = [each for label in names for each in rng.sample([each for each in train if each[1] == label], 5)]
        for number, (way, options) in enumerate(_FEW_WAYS.items()):
            index = indexed(client, f"{name}-five-{seed}-{number}", five, **options)
            found.setdefault(way, []).append(accuracy(client, index, test))
    for way, figures in found.items():
        summary(name, way, figures)


def suspects(client: nearsay.Client, name: str, train: Examples, seeds: range) -> None:
    """The first hundred of a sample get another label, drawn at random."""
    found, names, planted = [], sorted(set(labels(train).tolist())), sized(100, 5)
    for seed in seeds:
        rng = random.Random(seed)
        drawn = rng.sample(train, sized(3_000, 60))
        drawn[:planted] = [(text, rng.choice([each for each in names if each != own])) for text, own in drawn[:planted]]
        client.labels.suspects.find(index := indexed(client, f"{name}-planted-{seed}", drawn), label="label").wait()
        found.append(sum(int(each.id) < planted for each in client.labels.suspects.list(index, limit=planted)))
    summary(name, f"planted labels among the first {planted} suspects", found)


def choosing(client: nearsay.Client, name: str, train: Examples, test: Examples, seeds: range) -> None:
    """`labels next` starts from no labels, and is asked either once or five times."""
    size = sized(1_000, 20)
    drawn = (indexed(client, f"{name}-random-{seed}", random.Random(seed).sample(train, size)) for seed in seeds)
    summary(name, f"{size:,} labels at random", [accuracy(client, index, test) for index in drawn])
    index = indexed(client, f"{name}-pool", [(text, "") for text in texts(train)])
    for key, rounds in (("once", 1), ("label", 5)):
        chosen: list[int] = []
        for _ in range(rounds):
            client.labels.next.find(index, label=key).wait()
            chosen += [int(each.id) for each in client.labels.next.list(index, limit=size // rounds)]
            client.corpora.add(
                index, [{"id": str(at), "text": train[at][0], key: train[at][1]} for at in chosen]
            ).wait()
        alone = indexed(client, f"{name}-chosen-{rounds}", [train[at] for at in chosen])
        summary(
            name, f"{size:,} labels from `labels next`, {size // rounds:,} at a time", [accuracy(client, alone, test)]
        )


def unmatched(client: nearsay.Client, name: str, train: Examples, test: Examples) -> None:
    """Among sure answers, are those with an unmatched word wrong more often than their confidence says?"""
    answers = client.classify_many(indexed(client, name, train), texts(test), label="label")
    judged = [
        (bool(each.unmatched), each.confidence, each.label == label)
        for each, label in zip(answers, labels(test), strict=True)
    ]
    for has_any in (False, True):
        if sure := [each[1:] for each in judged if each[0] == has_any and each[1] >= _SURE]:
            row(name, "some" if has_any else "none", len(sure), *np.mean(sure, axis=0))


def summary(data: str, what: str, figures: Sequence[float]) -> None:
    row(data, what, np.mean(figures), ", ".join(f"{each:.3g}" for each in figures))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--dev", action="store_true")
    options.add_argument("--parts", nargs="*", choices=_PARTS, default=_PARTS)
    options.add_argument("--sets", nargs="+", choices=_SETS, default=sized(_SETS, _SETS[:1]))
    options.add_argument("--draws", type=int, default=sized(3, 1), help="how often each random sample is drawn")
    given = options.parse_args()
    data, seeds = {name: splits(given.data, name, given.dev) for name in _SETS}, range(given.draws)
    with deployment(given.home) as (client, _):
        if "mails" in given.parts:
            row("data", "examples", "queries", "right", f"answered at {_SURE}", "off-topic answered")
            for name in given.sets:
                mails(client, name, *data[name], data[_SETS[name == _SETS[0]]][1], DEV if given.dev else TEST)
        if "tags" in given.parts:
            tags(client, given.data, given.dev)
        if "unmatched" in given.parts:
            row("data", "unmatched words", f"answers at {_SURE}", "mean confidence", "right")
            for name in given.sets:
                unmatched(client, name, *data[name])
            unmatched(
                client,
                "hint3",
                *(read(given.data / "hint3" / f"sofmattress_{split}.csv") for split in ("train", "test")),
            )
        row("data", "what", "mean", "each draw")
        for name in given.sets:
            if "few" in given.parts:
                few(client, name, *data[name], seeds)
            if "suspects" in given.parts:
                suspects(client, name, data[name][0], seeds)
            if "next" in given.parts:
                choosing(client, name, *data[name], seeds)


if __name__ == "__main__":
    main()
