"""Texts of the toy language that keep to one topic, so that a space is good if it tells the topics apart."""

import random

import toy

TOPICS = ("card", "loan", "fee")


def text(rng, topic, words=4):
    return " ".join(f"{topic}{n}" for n in rng.sample(range(50), words))


def pairs(count=120, seed=0):
    rng = random.Random(seed)
    topics = [rng.choices(TOPICS, k=2) for _ in range(count)]
    return [
        (text(rng, a, rng.randint(1, 6)), text(rng, b, rng.randint(1, 6)), round(4 * (a == b) + rng.random(), 2))
        for a, b in topics
    ]


def records(count=90, seed=0, words=4):
    rng = random.Random(seed)
    return [{"id": f"t{n}", "text": text(rng, TOPICS[n % 3], words), "topic": TOPICS[n % 3]} for n in range(count)]


def import_space(live, name, *, spoiled=0):
    """A spoiled space has the vectors of a good one, shuffled among the words with that seed."""
    table = toy.vectors()
    if spoiled:
        table = dict(zip(table, random.Random(spoiled).sample(list(table.values()), len(table)), strict=True))
    return live.client.spaces.import_file(name, toy.write_vectors(live.folder / "graded.txt", table)).wait(60)["space"]


def evaluated(client, *arguments, **options):
    return [client.runs.show(run) for run in client.evaluate(*arguments, **options).wait(60)["runs"]]


def mislabelled(count, seed=1):
    return [{**r, "id": f"x{seed}{r['id']}", "topic": TOPICS[n // 3 % 3]} for n, r in enumerate(records(count, seed))]
