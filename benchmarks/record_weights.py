"""Learns `match`'s built-in weights from made-up lists and five AutoFJ tasks, and prints its F1 on those.

Abt-Buy, Amazon-Google, Febrl and the other AutoFJ tasks, whose figures records.py and matching.py report, are left out.
It needs servers only for the word vectors. With --write, it replaces algorithms/linkage/weights.json.
"""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize

import nearsay
import record_lists as lists
from harness import deployment, parser, row, sized
from nearsay.algorithms.linkage import model as models
from nearsay.algorithms.linkage.amounts import holds_amounts
from nearsay.algorithms.linkage.calibration import probability
from nearsay.algorithms.linkage.comparing import Compared, Pairs, Statistics, candidates, right_postings
from nearsay.algorithms.linkage.features import FEATURES
from nearsay.algorithms.linkage.model import RIVALS, Model, built_in, kinds_of, setting_of
from nearsay.algorithms.linkage.reading import read
from nearsay.algorithms.match_scores import word_vectors
from nearsay.algorithms.one_to_one import CHOICES
from nearsay.spaces.space import find_space

KINDS = ("text", "field", "amount", "record")
SETTINGS = [setting_of(fields, is_one_list) for is_one_list in (False, True) for fields in (1, 2)]
# A difference may never count for a pair, nor a likeness against it, whatever the lists say.
AGAINST = {"unshared", "conflict", "surplus", "other_word", "other_number", "other_code", "second_conflict"}
AGAINST |= {name for name in RIVALS if name.endswith("behind")}
# These are the only real names among the lists that are learned from, so they count for several families.
WORTH = {"AutoFJ, thinned": 5, "Made-up people": 2}
# The penalty on each weight, and on its difference between two settings.
PENALTY, TIE_OF_FIELDS, TIE_OF_LISTS = 0.3, 3, 10


@dataclass(frozen=True)
class Example:
    """Some lists of a `family`, compared. `same` says which of the pairs are among the `gold` ones."""

    family: str
    pairs: Pairs
    same: np.ndarray
    gold: set[tuple[int, int]]
    of_amounts: list[bool]
    is_one_list: bool

    @property
    def setting(self) -> int:
        return SETTINGS.index(setting_of(len(self.of_amounts), self.is_one_list))

    def model(self, weights: dict[str, Any]) -> Model:
        return built_in(self.of_amounts, self.is_one_list, weights)


def compared(client: nearsay.Client, family: str, given: lists.Lists) -> Example:
    rows, lefts, db = given.left + (given.right or []), len(given.left), client._service.db
    columns = [[record[key] for record in rows] for key in ("text", *given.fields)]
    of_amounts, first_right = [False, *map(holds_amounts, columns[1:])], lefts if given.right else 0
    with db.snapshot() as tx:
        space = find_space(db, tx, "default")
        found = read(space.analyser(tx).words, columns, of_amounts, None)
        vectors = space.vectors(tx, found.tokens)
    both = Compared.of(found, word_vectors(vectors.unit, vectors.length), Statistics.of(found, lefts))
    postings = right_postings(found.records, lefts, CHOICES)
    pairs = both.pairs(*candidates(both, postings, lefts, np.arange(lefts), CHOICES, lefts))
    gold = {(a, b + first_right) for a, b in given.same}
    same = np.array([pair in gold for pair in zip(pairs.left.tolist(), pairs.right.tolist(), strict=True)])
    return Example(family, pairs, same, gold, of_amounts, not given.right)


def families(data: Path) -> dict[str, list[lists.Lists]]:
    """Each set of lists in several of the ways in which people might import it."""
    people, firms = lists.people(data, sized(4_000, 200)), lists.firms(data, sized(4_000, 200))
    register, goods = lists.register(data, sized(4_000, 200)), lists.products(data, sized(2_400, 200))
    homes, sites = people.with_fields("street", "town"), firms.with_fields("street")
    tasks = [task for task in lists.TUNED_TASKS if (data / "autofj" / task).exists()]
    return {
        "Made-up people": [
            people,
            homes,
            people.joined(),
            homes.joined(),
            people.split(),
            homes.split(),
            homes.with_text("street"),
        ],
        "Made-up firms": [firms, sites, sites.joined(), firms.split(), sites.joined().split(), firms.with_fields()],
        "Made-up register": [register, register.joined(), register.split(), register.with_fields("street", "born")],
        "Made-up products": [goods, goods.with_fields(), goods.swapped(), goods.with_fields("brand", "price")],
        "Made-up near misses": [lists.near_misses(data, sized(1_500, 200))],
        "AutoFJ, thinned": [lists.autofj(data, task, thinned=True) for task in tasks],
    }


def learned(examples: list[Example]) -> dict[str, Any]:
    """Each family counts alike, and parts of one kind share their weights."""
    sizes, rng = Counter(example.family for example in examples), np.random.default_rng(0)
    weights = {setting: [_named(np.zeros(len(KINDS) * len(FEATURES) + 1 + len(RIVALS)))] * 2 for setting in SETTINGS}
    for stage in range(2):
        samples = []
        for example in examples:
            same = example.same
            chances = np.minimum(1, np.where(same, 600 / max(same.sum(), 1), 2_500 / max((~same).sum(), 1)))
            kept = rng.random(len(same)) < chances
            of_kinds = np.equal.outer(KINDS, kinds_of(example.of_amounts)) @ example.pairs.features[kept].astype(float)
            rivals = example.model(weights).rivals(example.pairs)[kept] * stage
            inputs = np.column_stack([of_kinds.reshape(kept.sum(), -1), np.ones(kept.sum()), rivals])
            counts = 1_000 * WORTH.get(example.family, 1) / max(same.sum(), 300) / sizes[example.family] / chances[kept]
            samples.append((example.setting, inputs, same[kept], counts))
        for setting, found in zip(SETTINGS, _fitted(samples), strict=True):
            weights[setting][stage] = _named(found)
    for stages in weights.values():
        del stages[0]["rivals"]
    return weights


def _fitted(samples: list[tuple[int, np.ndarray, np.ndarray, np.ndarray]]) -> np.ndarray:
    """Return a row of weights for each setting."""
    names = np.array([*FEATURES * len(KINDS), "intercept", *RIVALS])
    is_free, of_rivals = np.isin(names, ("present", "intercept")), np.isin(names, RIVALS)
    penalty, tied = np.where(names == "intercept", 0.01, PENALTY), np.where(names == "intercept", 0.01, 1)
    ties = [(a, a + 1, TIE_OF_FIELDS * tied) for a in (0, 2)]
    ties += [(a, a + 2, TIE_OF_LISTS * tied * ~of_rivals) for a in (0, 1)]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(len(SETTINGS), -1)
        total, gradient = (penalty * weights**2).sum() / 2, penalty * weights
        for setting, inputs, same, counts in samples:
            odds = inputs @ weights[setting]
            total += counts @ (np.logaddexp(0, odds) - same * odds)
            gradient[setting] += inputs.T @ (counts * (probability(odds) - same))
        for a, b, tie in ties:
            total += tie @ (weights[a] - weights[b]) ** 2 / 2
            gradient[[a, b]] += np.outer([1, -1], tie * (weights[a] - weights[b]))
        return total, gradient.ravel()

    bounds = [
        (None, None) if free else (None, 0) if n in AGAINST else (0, None)
        for n, free in zip(names, is_free, strict=True)
    ]
    start, options = np.zeros(len(SETTINGS) * len(names)), {"maxiter": sized(500, 20), "maxcor": 30, "ftol": 1e-8}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds * len(SETTINGS), options=options)
    return found.x.reshape(len(SETTINGS), -1)


def _named(weights: np.ndarray) -> dict[str, Any]:
    values = iter((weights.round(2) + 0.0).tolist())
    parts = {kind: {name: next(values) for name in FEATURES} for kind in KINDS}
    return parts | {"intercept": next(values), "rivals": {name: next(values) for name in RIVALS}}


def f1(example: Example, weights: dict[str, Any]) -> float:
    model = example.model(weights).adapted(example.pairs)
    found = model.log_odds(example.pairs, model.rivals(example.pairs)) > 0
    return float(2 * (found & example.same).sum() / max(found.sum() + len(example.gold), 1))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--write", action="store_true", help="replace the built-in weights")
    given = options.parse_args()
    with deployment(given.home) as (client, _):
        examples = [compared(client, name, each) for name, ways in families(given.data).items() for each in ways]
    weights = learned(examples)
    if given.write:
        text = json.dumps(weights, separators=(", ", ": ")).replace("}, ", "},\n  ").replace("], ", "],\n")
        Path(models.__file__).with_name("weights.json").write_text(text + "\n")
    row("Lists", "setting", "F1 of pairs, with no verdict")
    for example in examples:
        row(example.family, SETTINGS[example.setting], f1(example, weights))


if __name__ == "__main__":
    main()
