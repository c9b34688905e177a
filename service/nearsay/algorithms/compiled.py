# mypy: ignore-errors
"""The Numba forms of the loops in `kernels.py`, where each is explained. Importing this module compiles them.

They release the GIL, and call almost no NumPy function, since each such call adds a good part of a second to compiling.
The subscripts in the innermost loops are unsigned, so that Numba does not test whether they are negative.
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
_TYPES |= {"bits": types.uint64[::1], "planes": types.uint64[:, :, ::1], "float": types.float64}
# This many of a query's words are compared with the texts' words in one pass, which bounds the table of cosines.
_LANES = 32
# A row is prefetched into the processor's cache this many rows before it is needed.
_AHEAD = 6
# Postings are added up for this many serial numbers at a time, so that the totals stay in the processor's cache.
_WINDOW = 16_384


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
    """Prefetch a row of `width` bytes from the table whose address is `table`."""
    for at in range(0, width, 64):
        _prefetch(table + row * width + at)


@_compiled("bits i i i planes int i i")
def nearest_entries(values, starts, lengths, offsets, planes, kept, keys, ends):
    height, address = planes.shape[2] + 1, values.ctypes.data
    distances, places = np.empty(len(keys), np.int16), np.empty(len(keys), np.int64)
    filled = 0
    for query in range(len(planes)):
        read = 0
        for part in range(offsets[query], offsets[query + 1]):
            size, following = lengths[part] // height, min(part + 1, len(starts) - 1)
            own = distances[read : read + size]
            own.fill(0)
            for word in range(height - 1):
                _fetch_row(address + 8 * starts[following], word + 1, 8 * (lengths[following] // height))
                signs = values[starts[part] + (word + 1) * size :]
                high, middle, low = planes[query, 0, word], planes[query, 1, word], planes[query, 2, word]
                for at in range(size):
                    each = signs[at]
                    own[at] += 4 * _bit_count(each ^ high) + 2 * _bit_count(each ^ middle) + _bit_count(each ^ low)
            read += size
        # Bisect for the least distance within which `kept` entries lie.
        farthest, enough = 0, 7 * 64 * height
        while farthest < enough:
            tried, nearer = np.int16((farthest + enough) // 2), np.int32(0)
            for at in range(read):
                nearer = np.int32(nearer + np.int32(distances[at] <= tried))
            farthest, enough = (farthest, np.int64(tried)) if nearer >= kept else (tried + 1, enough)
        read = found = 0
        for part in range(offsets[query], offsets[query + 1]):
            size, own = lengths[part] // height, distances[read:]
            for at in range(size):
                if own[at] <= farthest:
                    _prefetch(address + 8 * (starts[part] + at))
                    keys[filled + found], places[found] = np.int64(own[at]) << ID_BITS, starts[part] + at
                    found += 1
            read += size
        for at in range(found):
            keys[filled + at] |= np.int64(values[places[at]])
        ends[query + 1] = filled = filled + found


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
    """Fill in the cosine of each of `words` with each of `asked`. Each pass takes two words and four of `asked`."""
    last, last_asked = len(words) - 1, len(asked) - 1
    for word in range(0, len(words), 2):
        first, second = unit[words[word]], unit[words[min(word + 1, last)]]
        for lane in range(0, len(asked), 4):
            if lane < 8:
                _fetch_row(unit.ctypes.data, words[min(word + _AHEAD + lane // 4, last)], unit.strides[0])
            a, b = asked_unit[asked[lane]], asked_unit[asked[min(lane + 1, last_asked)]]
            c, d = asked_unit[asked[min(lane + 2, last_asked)]], asked_unit[asked[min(lane + 3, last_asked)]]
            xa = xb = xc = xd = ya = yb = yc = yd = a.dtype.type(0)
            for at in range(len(first)):
                x, y = first[at], second[at]
                xa, xb, xc, xd = xa + x * a[at], xb + x * b[at], xc + x * c[at], xd + x * d[at]
                ya, yb, yc, yd = ya + y * a[at], yb + y * b[at], yc + y * c[at], yd + y * d[at]
            for step, (of_first, of_second) in enumerate(((xa, ya), (xb, yb), (xc, yc), (xd, yd))):
                similar[word, lane + step], similar[word + 1, lane + step] = of_first, of_second


@_compiled("i i i i i words real f unit f f f f")
def alignments(
    asked, offsets, queries, starts, lengths, values, asked_unit, shares, unit, g, precision, recall, matches
):
    tokens = 0
    for length in lengths:
        tokens += length
    # `words` lists the distinct words of one query's texts, and `place_of` has each word's place in that list. It is
    # never cleared, so a place counts only if `words` has that same word there.
    place_of, places = np.empty(len(unit), np.uint32), np.empty(tokens, np.uint32)
    words, best, weights = np.empty(tokens + 1, np.int64), np.empty(tokens), np.empty(tokens)
    similar = np.empty((min(tokens, len(unit)) + 1, _LANES), asked_unit.dtype)
    matched, zero = np.empty(_LANES, asked_unit.dtype), asked_unit.dtype.type(0)
    end = filled = 0
    while end < len(queries):
        first, distinct, token = end, np.uint32(0), 0
        while end < len(queries) and queries[end] == queries[first]:
            _fetch_row(values.ctypes.data + 4 * starts[min(end + _AHEAD, len(starts) - 1)], 0, 128)
            for word in values[starts[end] : starts[end] + lengths[end]]:
                # Choosing a value is quicker than taking a branch that cannot be predicted.
                words[distinct], place = word, min(place_of[np.uint32(word)], distinct)
                place = place if words[place] == word else distinct
                place_of[np.uint32(word)] = places[np.uint64(token)] = place
                distinct, token = np.uint32(distinct + (place == distinct)), token + 1
            end += 1
        for place in range(distinct):
            best[place], weights[place] = 0.0, g[words[place]]
        own, size = offsets[queries[first]], offsets[queries[first] + 1] - offsets[queries[first]]
        for done in range(0, size, _LANES):
            lanes, token = min(size - done, _LANES), 0
            _similarities(asked[own + done : own + done + lanes], asked_unit, unit, words[:distinct], similar)
            for place in range(distinct):
                most = zero
                for lane in range(_LANES):
                    each = similar[place, lane] if lane < lanes else zero
                    most = each if each > most else most
                best[place] = min(max(most, best[place]), 1.0)
            for pair in range(first, end):
                matched.fill(0.0)
                for place in places[token : token + lengths[pair]]:
                    for lane in range(_LANES):
                        matched[lane] = similar[place, lane] if similar[place, lane] > matched[lane] else matched[lane]
                token, covered = token + lengths[pair], 0.0
                for lane in range(lanes):
                    covered += shares[np.uint64(own + done + lane)] * min(matched[lane], 1.0)
                precision[pair] += covered
                for lane in range(lanes if len(matches) else 0):
                    matches[filled + (pair - first) * size + done + lane] = min(matched[lane], 1.0)
        filled, token = filled + (end - first) * size, 0
        for pair in range(first, end):
            covered = whole = 0.0
            for place in places[token : token + lengths[pair]]:
                covered, whole = covered + weights[place] * best[place], whole + weights[place]
            recall[pair], token = covered / whole, token + lengths[pair]


@_compiled("f float")
def _replace_least(heap, score):
    at, child = 0, 1
    while child < len(heap):
        child += heap[min(child + 1, len(heap) - 1)] < heap[child]
        if heap[child] >= score:
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = score


@_compiled("i i i i i ff int i i f", reorder=False)
def summed_postings(values, starts, lengths, queries, terms, fractions, most, found_queries, found_bags, sums):
    # For each bag in the window, these have its total and the last word that added to it. `met` lists those bags.
    totals, last_terms, met = np.zeros(_WINDOW), np.zeros(_WINDOW, np.int32), np.empty(_WINDOW + 1, np.int64)
    # The heap has a query's best totals so far, and `nexts` has the first unread posting of each list.
    heap, nexts, end, filled = np.empty(min(most, len(sums) + 1)), starts.copy(), 0, 0
    while end < len(queries):
        first, own, unread, bound = end, filled, 0, 0
        while end < len(queries) and queries[end] == queries[first]:
            unread, end = unread + lengths[end], end + 1
        heap.fill(-1e300)
        while unread:
            bound, distinct = bound + (_WINDOW << LENGTH_BITS), np.uint64(0)
            for each in range(first, end):
                a, b, c, term = fractions[each, 0], fractions[each, 1], fractions[each, 2], np.int32(terms[each] + 1)
                at, stop = np.uint64(nexts[each]), np.uint64(starts[each] + lengths[each])
                while at < stop and values[at] < bound:
                    bag, slot = values[at], np.uint64((values[at] >> LENGTH_BITS) & (_WINDOW - 1))
                    last, last_terms[slot], met[distinct] = last_terms[slot], term, bag
                    totals[slot] += a / (b + c * (bag & LENGTH_MASK)) * (last != term)
                    distinct, at = distinct + np.uint64(last == 0), at + np.uint64(1)
                unread, nexts[each] = unread - (np.int64(at) - nexts[each]), at
            least = heap[0]
            for bag in met[: np.int64(distinct)]:
                slot = np.uint64((bag >> LENGTH_BITS) & (_WINDOW - 1))
                total, totals[slot], last_terms[slot] = totals[slot], 0.0, 0
                if total >= least - SLACK:
                    found_bags[filled], sums[filled], filled = bag, total, filled + 1
                    if total > least:
                        _replace_least(heap, total)
                        least = heap[0]
        offered, filled = filled, own
        for place in range(own, offered):
            found_queries[filled], found_bags[filled], sums[filled] = queries[first], found_bags[place], sums[place]
            filled += sums[place] >= heap[0] - SLACK
    return filled


@_compiled("words i i unit f halves", reorder=False)
def centroids(values, starts, lengths, unit, weights, found):
    """Work out bags' centroids with exactly a build's arithmetic. For many bags, that is quicker than reading them."""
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
