"""The measures of docs/measures.md in plain loops, sharing no arithmetic with the product."""

import hashlib
import math
import statistics
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from nearsay.analysis.analyser import Analyser
from nearsay.analysis.stop_words import ENGLISH, ENGLISH_IN_QUERIES

tokens = Analyser().tokens
MEASURES = ["blend", "align", "centroid", "idf-centroid", "sts", "sts-s", "sts-s2", "sts-query", "relevance"]
MINIMUM = {"blend": -0.5, "relevance": -1 / 3, "centroid": -1, "idf-centroid": -1, "sts-s2": math.log(1e-6)}


def norm(vector):
    return math.sqrt(sum(x * x for x in vector))


def cosine(u, v):
    return sum(x * y for x, y in zip(u, v, strict=True)) / (norm(u) * norm(v))


def scaled(vector, length):
    factor = length / norm(vector)
    return [x * factor for x in vector]


def is_code(word):
    return len(word) > 1 and any(character in "0123456789" for character in word)


def hashed(word, size):
    digest = b"".join(hashlib.sha256(word.encode() + bytes([0, 0, 0, n])).digest() for n in range(8))
    return [1 if digest[i // 8] >> i % 8 & 1 else -1 for i in range(size)]


def mixed(vector, other, share):
    return [x + y for x, y in zip(scaled(vector, (1 - share) ** 0.5), scaled(other, share**0.5), strict=True)]


def spelling(code, size):
    whole = f"<{code}>"
    trigrams = [hashed(whole[at : at + 3], size) for at in range(len(code))]
    return mixed([sum(column) for column in zip(*trigrams, strict=True)], hashed(whole, size), 0.4)


def told_apart(word, vector):
    """A composed or learned vector, as the second analysis has it."""
    return scaled(mixed(vector, spelling(word, len(vector)), 0.8), norm(vector)) if is_code(word) else vector


@dataclass
class Reference:
    """`texts` give the statistics. With `indexed`, sts-query matches a word only with its neighbours."""

    vectors: dict
    texts: list
    weights: str = "idf"
    unknown: str = "hash"
    stop_words: frozenset = ENGLISH
    indexed: bool = False
    k1: float = 1.2
    b: float = 0.75
    pairs: dict = field(default_factory=dict)
    _cosines: dict = field(default_factory=dict)

    def words(self, text):
        kept = [word for word in tokens(text) if word not in self.stop_words]
        return [word for word in kept if self.unknown == "hash" or word in self.vectors]

    def vector(self, word):
        if word in self.vectors:
            return self.vectors[word]
        size = len(next(iter(self.vectors.values())))
        return scaled(spelling(word, size) if is_code(word) else hashed(word, size), self.median_length)

    @cached_property
    def median_length(self):
        return statistics.median(map(norm, self.vectors.values()))

    @cached_property
    def df(self):
        return Counter(word for text in self.texts for word in set(self.words(text)))

    @cached_property
    def avgtl(self):
        return statistics.mean(len(self.words(text)) for text in self.texts)

    def idf(self, w):
        return math.log(1 + (len(self.texts) - self.df[w] + 0.5) / (self.df[w] + 0.5))

    def cos(self, w, other):
        if (w, other) not in self._cosines:
            self._cosines[w, other] = cosine(self.vector(w), self.vector(other))
        return self._cosines[w, other]

    def sem(self, w, t):
        return max([0, *(self.cos(w, other) for other in t)])

    def sat(self, s, t):
        return s and s * (self.k1 + 1) / (s + self.k1 * (1 - self.b + self.b * len(t) / self.avgtl))

    def summed(self, t, weight):
        return [sum(column) for column in zip(*([weight(w) * x for x in self.vector(w)] for w in t), strict=True)]

    def centroid(self, a, b):
        def with_pairs(t):
            names = (f"{left} {right}" for left, right in zip(["^", *t], [*t, "$"], strict=True))
            vectors = [self.summed(t, lambda _: 1), *(self.pairs[name] for name in names if name in self.pairs)]
            return [sum(column) for column in zip(*vectors, strict=True)]

        return cosine(with_pairs(a), with_pairs(b))

    def idf_centroid(self, a, b):
        return cosine(self.summed(a, self.idf), self.summed(b, self.idf))

    def over_longer(self, a, b, one_way):
        if len(a) == len(b):
            return (one_way(a, b) + one_way(b, a)) / 2
        return one_way(a, b) if len(a) > len(b) else one_way(b, a)

    def sts(self, a, b):
        def one_way(longer, shorter):
            return sum(self.idf(w) * self.sat(self.sem(w, shorter), shorter) for w in longer)

        return self.over_longer(a, b, one_way)

    def sts_s(self, a, b):
        def one_way(longer, shorter):
            return sum(self.idf(w) * self.sem(w, shorter) for w in longer) / len(longer)

        return self.over_longer(a, b, one_way)

    def sts_s2(self, a, b):
        def one_way(longer, shorter):
            total = 0
            for w in longer:
                _, best = max((self.cos(w, other), other) for other in shorter)
                total += (self.idf(w) + self.idf(best)) * self.sem(w, shorter)
            return math.log(max(total / len(longer), 1e-6))

        return self.over_longer(a, b, one_way)

    def neighbours(self, w):
        if w not in self._cosines:
            others = [other for other, df in self.df.items() if df and other != w]
            self._cosines[w] = sorted(
                others, key=lambda other: (-round(self.cos(w, other), 4), -self.df[other], other)
            )[:32]
        return self._cosines[w]

    def sts_query(self, query, text):
        total = 0
        for w in query:
            if w not in ENGLISH_IN_QUERIES:
                allowed = [other for other in text if not self.indexed or other == w or other in self.neighbours(w)]
                sem = self.sem(w, allowed)
                total += self.idf(w) * self.sat(sem if sem >= 0.4 else 0, text)
        return total

    def relevance(self, query, text):
        def matches(w, other):
            return not self.indexed or other == w or other in self.neighbours(w)

        def weight(w):
            alike = [other for other in self.neighbours(w) if self.cos(w, other) >= 0.6] if self.indexed else []
            return min(map(self.idf, [w, *alike]))

        counted, total = [w for w in query if w not in ENGLISH_IN_QUERIES] or query, 0
        for w in counted:
            tf = sum(self.cos(w, other) ** 3 for other in text if matches(w, other) and self.cos(w, other) >= 0.4)
            total += weight(w) * self.sat(tf, text) / (self.k1 + 1)
        own = self.idf_centroid if self.weights == "idf" else self.centroid
        return 2 / 3 * total / sum(map(weight, counted)) + own(query, text) / 3

    def align(self, a, b):
        g = self.idf if self.weights == "idf" else lambda w: norm(self.vector(w))
        p = sum(g(w) * self.sem(w, b) for w in a) / sum(g(w) for w in a)
        r = sum(g(w) * self.sem(w, a) for w in b) / sum(g(w) for w in b)
        return 2 * p * r / (p + r) if p + r else 0

    def blend(self, a, b):
        own = self.idf_centroid if self.weights == "idf" else self.centroid
        return (self.align(a, b) + own(a, b)) / 2

    def score(self, measure, text_a, text_b):
        a, b = self.words(text_a), self.words(text_b)
        return getattr(self, measure.replace("-", "_"))(a, b) if a and b else MINIMUM.get(measure, 0)
