"""`classify` on tickets as they come: as e-mails, with several tags, from few examples, and with wrong labels.

The e-mails are made up (wrappings.py). With --dev, the queries and the wrappings are those for choosing settings.
"""

import numpy as np

import nearsay
from classifying import Examples, asked, labels, splits, texts
from harness import deployment, parser, row
from wrappings import DEV, TEST, Wrappings

_PARTS = ("mails",)
_SURE = 0.8


def indexed(client: nearsay.Client, name: str, examples: Examples, **options: object) -> str:
    rows = [{"id": str(at), "text": text, "label": label} for at, (text, label) in enumerate(examples)]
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


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--dev", action="store_true")
    options.add_argument("--parts", nargs="*", choices=_PARTS, default=_PARTS)
    given = options.parse_args()
    data = {name: splits(given.data, name, given.dev) for name in ("banking77", "hwu64")}
    with deployment(given.home) as (client, _):
        if "mails" in given.parts:
            row("data", "examples", "queries", "right", f"answered at {_SURE}", "off-topic answered")
            for (name, split), (_, other) in zip(data.items(), reversed(data.values()), strict=True):
                mails(client, name, *split, other, DEV if given.dev else TEST)


if __name__ == "__main__":
    main()
