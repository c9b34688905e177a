"""An index's cells in Postgres: writing their entries, and reading them."""

from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.arrays import Array, slices
from nearsay.algorithms.bags import Integers, Lists, Numbers
from nearsay.algorithms.cells import Cells, Entries
from nearsay.algorithms.probing import Parts
from nearsay.indexes.tables import Tables
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)

_PARTS_AT_ONCE = 1_000  # a memory budget


@dataclass(frozen=True)
class _PackedParts:
    cells: bytes | None
    firsts: bytes | None
    sizes: bytes | None
    affinities: bytes | None


@dataclass(frozen=True)
class _PackedEntries:
    bags: bytes
    signs: bytes


def create_cells(tables: Tables, cells: Cells) -> None:
    tables.tx.run(tables.sql(SQL.create).format(dimensions=tables.dimensions))
    for table, vectors in (("{i}_centre", cells.centres), ("{i}_axis", cells.axes)):
        ids = binary.numbers(np.arange(len(vectors)), ">i4")
        binary.copy(tables.tx, tables.sql(table), id=ids, vector=binary.half_vectors(vectors, zero_is_null=False))


def read_cells(tables: Tables) -> Cells:
    packed = (tables.tx.value(bytes, tables.sql(SQL.vectors).format(table=table)) for table in ("centre", "axis"))
    return Cells(*(binary.read_half_vectors(each, tables.dimensions) for each in packed))


def write_entries(tables: Tables, entries: Entries) -> None:
    """Write a build's entries, as new parts of their cells."""
    every = entries.parts()
    for parts in map(every.take, slices(len(every), _PARTS_AT_ONCE)):
        some, starts = entries.take(parts.values), parts.offsets[:-1]
        binary.copy(
            tables.tx,
            tables.sql("{i}_cell"),
            first=binary.numbers(some.bags[starts], ">i8"),
            cell=binary.numbers(some.cells[starts], ">i4"),
            size=binary.numbers(parts.lengths, ">i4"),
            affinity=binary.numbers(_mean_affinities(parts, some), ">f4"),
            bags=binary.arrays(some.bags, parts.offsets, ">i8"),
            signs=binary.bit_strings(some.signs, parts.offsets),
        )


def append_entries(tables: Tables, entries: Entries) -> None:
    """Add a refresh's entries to their cells."""
    parts = entries.parts()
    entries, starts = entries.take(parts.values), parts.offsets[:-1]
    tables.tx.run(
        tables.sql(SQL.append),
        cells=binary.array(entries.cells[starts], ">i4"),
        starts=binary.array(starts, ">i4"),
        sizes=binary.array(parts.lengths, ">i4"),
        affinities=binary.array(_mean_affinities(parts, entries), ">f4"),
        bags=binary.array(entries.bags, ">i8"),
        signs=binary.bit_string(entries.signs),
        width=8 * entries.signs.shape[1],
    )


def read_parts(tables: Tables) -> Parts:
    row = tables.tx.row(_PackedParts, tables.sql(SQL.parts))
    return Parts(*map(binary.read_array, vars(row).values(), (">i4", ">i8", ">i4", ">f4")))


def read_entries(tables: Tables, parts: Parts, rows: Integers) -> tuple[Array, Integers]:
    """Return some parts end to end, and their lengths. Each has its bags' ids, then each 64 bits of their signs."""
    cells, firsts = binary.array(parts.cells[rows], ">i4"), binary.array(parts.firsts[rows], ">i8")
    found = []
    for part in tables.tx.rows(_PackedEntries, tables.sql(SQL.entries), cells=cells, firsts=firsts):
        bags = binary.read_array(part.bags, ">i8").view(np.uint64)
        found.append(np.vstack([bags, binary.read_bit_string(part.signs).view(np.uint64).reshape(len(bags), -1).T]))
    return np.concatenate(found, axis=None), np.array([part.size for part in found])


def _mean_affinities(parts: Lists, in_order: Entries) -> Numbers:
    return parts.total(in_order.affinities) / parts.lengths
