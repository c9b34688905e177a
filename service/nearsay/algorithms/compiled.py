# mypy: ignore-errors
"""The loops of `kernels.py` for Numba, which explains what each computes. Importing this module compiles them.

They release the GIL, and call almost no NumPy function, since each such call adds a good part of a second to compiling.
"""

import platform
from collections.abc import Callable

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.extending import intrinsic

from nearsay.algorithms.kernels import ID_BITS, SLACK
from nearsay.algorithms.postings import LENGTH_BITS, LENGTH_MASK

if platform.machine().lower() in ("x86_64", "amd64") and not binding.get_host_cpu_features().get("f16c"):
    raise ImportError("this processor cannot convert half-precision numbers")

_TYPES = {"int": types.int64, "i": types.int64[::1], "words": types.int32[::1], "f": types.float64[::1]}
_TYPES |= {"ff": types.float64[:, ::1], "unit": types.float32[:, ::1], "halves": types.uint16[:, ::1]}
_TYPES |= {"bits": types.uint64[::1], "planes": types.uint64[:, :, ::1]}
# This many of a query's words are compared with the texts' words in one pass, which bounds the table of cosines.
_LANES = 32
# A row is asked of the memory this many rows before it is needed.
_AHEAD = 6


def _compiled(arguments: str, *, reorder: bool = True) -> Callable:
    """Compile for the argument types named in `_TYPES`, where `real` stands for a table in either precision.

    With `reorder`, a sum may be added up in any order.
    """

    def decorate(function: Callable) -> Callable:
        variants = dict.fromkeys(arguments.replace("real", table) for table in ("unit", "ff"))
        signature = [tuple(_TYPES[name] for name in variant.split()) for variant in variants]
        options = {
            "nogil": True,
            "error_model": "numpy",
            "fastmath": reorder and {"reassoc", "contract", "nsz", "nnan"},
        }
        try:
            return njit(signature, cache=True, **options)(function)
        except (RuntimeError, OSError):
            # No folder for the cache can be written.
            return njit(signature, **options)(function)

    return decorate


@intrinsic
def _bit_count(_, value):
    return types.int32(types.uint64), lambda _, builder, __, given: builder.trunc(builder.ctpop(*given), ir.IntType(32))


@intrinsic
def _from_half(_, bits):
    def emit(_, builder, __, given):
        return builder.fpext(builder.bitcast(*given, ir.HalfType()), ir.FloatType())

    return types.float32(types.uint16), emit


@intrinsic
def _to_half(_, value):
    def emit(_, builder, __, given):
        return builder.bitcast(builder.fptrunc(*given, ir.HalfType()), ir.IntType(16))

    return types.uint16(types.float32), emit


@intrinsic
def _prefetch(_, address):
    def emit(_, builder, __, given):
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        fetch = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(fetch, [builder.inttoptr(*given, pointer), flag(0), flag(3), flag(1)])

    return types.void(types.int64), emit


@_compiled("int int int")
def _fetch_row(table: int, row: int, width: int) -> None:
    """Ask the memory for a row of `width` bytes, in the table at that address."""
    for at in range(0, width, 64):
        _prefetch(table + row * width + at)


@_compiled("bits i i i planes int i i")
def nearest_entries(values, starts, lengths, offsets, planes, kept, keys, ends):
    height = planes.shape[2] + 1
    distances, tally = np.empty(len(keys), np.int32), np.empty(7 * 64 * height, np.int32)
    filled = 0
    for query in range(len(planes)):
        read = 0
        for part in range(offsets[query], offsets[query + 1]):
            size = lengths[part] // height
            own = distances[read : read + size]
            own.fill(0)
            for word in range(height - 1):
                signs = values[starts[part] + (word + 1) * size :]
                high, middle, low = planes[query, 0, word], planes[query, 1, word], planes[query, 2, word]
                for at in range(size):
                    each = signs[at]
                    own[at] += 4 * _bit_count(each ^ high) + 2 * _bit_count(each ^ middle) + _bit_count(each ^ low)
            read += size
        tally.fill(0)
        for at in range(read):
            tally[np.uint32(distances[at])] += 1
        farthest, nearer = -1, 0
        while nearer < min(kept, read):
            farthest += 1
            nearer += tally[farthest]
        read = 0
        for part in range(offsets[query], offsets[query + 1]):
            size, bags, own = lengths[part] // height, values[starts[part] :], distances[read:]
            for at in range(size):
                # Writing every entry and keeping few is quicker than a branch that cannot be predicted.
                keys[filled] = np.int64(own[at]) << ID_BITS | np.int64(bags[at])
                filled += own[at] <= farthest
            read += size
        ends[query + 1] = filled


@_compiled("halves i i real f")
def cosines(table, rows, queries, probes, found):
    for pair in range(len(rows)):
        _fetch_row(table.ctypes.data, rows[min(pair + _AHEAD, len(rows) - 1)], table.strides[0])
        vector, probe = table[rows[pair]], probes[queries[pair]]
        product = square = probe.dtype.type(0)
        for at in range(len(probe)):
            value = probe.dtype.type(_from_half(vector[at]))
            product += value * probe[at]
            square += value * value
        found[pair] = product / square**0.5 if square else 0.0


@_compiled("i real unit i real")
def _similarities(asked, asked_unit, unit, words, similar):
    """Fill in the cosine of each of `words` with each of `asked`, two by four at a time."""
    last, last_asked = len(words) - 1, len(asked) - 1
    for word in range(0, len(words), 2):
        for ahead in range(word + _AHEAD, min(word + _AHEAD + 2, len(words))):
            _fetch_row(unit.ctypes.data, words[ahead], unit.strides[0])
        first, second = unit[words[word]], unit[words[min(word + 1, last)]]
        for lane in range(0, len(asked), 4):
            a, b = asked_unit[asked[lane]], asked_unit[asked[min(lane + 1, last_asked)]]
            c, d = asked_unit[asked[min(lane + 2, last_asked)]], asked_unit[asked[min(lane + 3, last_asked)]]
            xa = xb = xc = xd = ya = yb = yc = yd = a.dtype.type(0)
            for at in range(len(first)):
                x, y = first[at], second[at]
                xa, xb, xc, xd = xa + x * a[at], xb + x * b[at], xc + x * c[at], xd + x * d[at]
                ya, yb, yc, yd = ya + y * a[at], yb + y * b[at], yc + y * c[at], yd + y * d[at]
            xs, ys = similar[word], similar[word + 1]
            xs[lane], xs[lane + 1], xs[lane + 2], xs[lane + 3] = xa, xb, xc, xd
            ys[lane], ys[lane + 1], ys[lane + 2], ys[lane + 3] = ya, yb, yc, yd


@_compiled("i i i i i words real f unit f f f f")
def alignments(
    asked, offsets, queries, starts, lengths, values, asked_unit, shares, unit, g, precision, recall, matches
):
    tokens = 0
    for length in lengths:
        tokens += length
    # A query's texts have some distinct `words`. `place_of` is only to be trusted where `words` points back.
    place_of, places = np.empty(len(unit), np.int32), np.empty(tokens, np.int32)
    words, best = np.empty(tokens, np.int64), np.empty(tokens)
    similar = np.empty((min(tokens, len(unit)) + 1, _LANES), asked_unit.dtype)
    matched = np.empty(_LANES, asked_unit.dtype)
    end = filled = 0
    while end < len(queries):
        first, distinct, token = end, 0, 0
        while end < len(queries) and queries[end] == queries[first]:
            _prefetch(values.ctypes.data + 4 * starts[min(end + _AHEAD, len(starts) - 1)])
            for word in values[starts[end] : starts[end] + lengths[end]]:
                place = place_of[word]
                if not (0 <= place < distinct and words[place] == word):
                    place, words[distinct], best[distinct] = distinct, word, 0.0
                    place_of[word], distinct = place, distinct + 1
                places[token] = place
                token += 1
            end += 1
        own, size = offsets[queries[first]], offsets[queries[first] + 1] - offsets[queries[first]]
        for done in range(0, size, _LANES):
            lanes, token = min(size - done, _LANES), 0
            _similarities(asked[own + done : own + done + lanes], asked_unit, unit, words[:distinct], similar)
            for place in range(distinct):
                row, most = similar[place], best[place]
                for lane in range(lanes):
                    most = row[lane] if row[lane] > most else most
                best[place] = min(most, 1.0)
            for pair in range(first, end):
                matched.fill(0.0)
                for place in places[token : token + lengths[pair]]:
                    row = similar[place]
                    for lane in range(_LANES):
                        matched[lane] = row[lane] if row[lane] > matched[lane] else matched[lane]
                token += lengths[pair]
                for lane in range(lanes):
                    precision[pair] += shares[own + done + lane] * min(matched[lane], 1.0)
                    if len(matches):
                        matches[filled + (pair - first) * size + done + lane] = min(matched[lane], 1.0)
        filled, token = filled + (end - first) * size, 0
        for pair in range(first, end):
            covered = whole = 0.0
            for place in places[token : token + lengths[pair]]:
                covered, whole = covered + g[words[place]] * best[place], whole + g[words[place]]
            recall[pair], token = covered / whole, token + lengths[pair]


@_compiled("f f")
def _least_of_best(scores, heap):
    """Return the lowest of the `len(heap)` highest scores, or minus infinity if there are fewer."""
    heap.fill(-1e300)
    for score in scores:
        if score > heap[0]:
            at, child = 0, 1
            while child < len(heap):
                child += heap[min(child + 1, len(heap) - 1)] < heap[child]
                if heap[child] >= score:
                    break
                heap[at], at, child = heap[child], child, 2 * child + 1
            heap[at] = score
    return heap[0]


@_compiled("i i i i i ff int ff i i f", reorder=False)
def summed_postings(values, starts, lengths, queries, terms, fractions, most, tallies, found_queries, found_bags, sums):
    # By serial number, `tallies` has a bag's sum and the last word that added to it. It is all zeros before and after.
    heap, end, filled = np.empty(min(most, len(sums) + 1)), 0, 0
    while end < len(queries):
        first, distinct, own_bags, own_sums = end, 0, found_bags[filled:], sums[filled:]
        while end < len(queries) and queries[end] == queries[first]:
            a, b, c, term = fractions[end, 0], fractions[end, 1], fractions[end, 2], terms[end] + 1.0
            for bag in values[starts[end] : starts[end] + lengths[end]]:
                serial = np.uint64(bag >> LENGTH_BITS)
                last, own_bags[distinct] = tallies[serial, 1], bag
                tallies[serial, 0] += a / (b + c * (bag & LENGTH_MASK)) * (last != term)
                tallies[serial, 1] = term
                distinct += last == 0
            end += 1
        for place in range(distinct):
            serial = np.uint64(own_bags[place] >> LENGTH_BITS)
            own_sums[place], tallies[serial, 0], tallies[serial, 1] = tallies[serial, 0], 0, 0
        least = _least_of_best(own_sums[:distinct], heap) - SLACK
        for place in range(distinct):
            if own_sums[place] >= least:
                found_queries[filled], found_bags[filled] = queries[first], own_bags[place]
                sums[filled] = own_sums[place]
                filled += 1
    return filled


@_compiled("words i i unit f halves", reorder=False)
def centroids(values, starts, lengths, unit, weights, found):
    """Work out bags' centroids by just the arithmetic of a build, which is quicker than reading many from Postgres."""
    total, squares = np.empty(unit.shape[1], np.float32), np.empty(unit.shape[1])
    for bag in range(len(starts)):
        following = min(bag + 1, len(starts) - 1)
        total.fill(0)
        for token in range(lengths[bag]):
            if token < lengths[following]:
                _fetch_row(unit.ctypes.data, np.int64(values[starts[following] + token]), unit.strides[0])
            word = values[starts[bag] + token]
            weight, vector = np.float32(weights[word]), unit[word]
            for at in range(len(total)):
                total[at] += weight * vector[at]
        for at in range(len(total)):
            squares[at] = np.float64(total[at]) * np.float64(total[at])
        square = 0.0
        for each in squares:
            square += each
        scale, centroid = np.float32(1 / square**0.5 if square else 0.0), found[bag]
        for at in range(len(total)):
            centroid[at] = _to_half(total[at] * scale)
