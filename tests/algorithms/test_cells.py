"""Filing bags in cells and probing them, against worked values and plain loops."""

import numpy as np
import pytest

from nearsay.algorithms import cells, probing
from nearsay.algorithms.bags import Bags, Lists, directions
from nearsay.algorithms.cells import Cells, Entries
from nearsay.algorithms.kernels import Spans
from nearsay.algorithms.probing import Effort, Parts

AXES = Cells(np.eye(4, dtype=np.float32), np.tile(np.eye(4, dtype=np.float32), (16, 1)))


def test_a_word_goes_to_its_nearest_cell_and_to_the_one_nearest_to_what_is_left():
    found = AXES.of_words(np.array([[0, 0.8, 0, 0.6], [1, 0, 0, 0]], np.float32))
    assert found.cells.tolist() == [[1, 3], [0, 0]]
    assert found.cosines == pytest.approx(np.array([[0.8, 0.6], [1, 0]]))


def test_a_bag_is_filed_under_its_heaviest_cells_with_its_signs_and_one_with_no_centroid_is_not():
    unit, weights = np.eye(4, dtype=np.float32), np.array([1.0, 4, 2, 3])
    bags = Bags(np.array([0, 1, 2, 3, 2]), np.array([4, 0, 1]))
    centroids = directions(np.array([weights, np.zeros(4), unit[2]]))[0]
    entries = AXES.entries(np.array([70, 80, 90]), bags, centroids, AXES.of_words(unit), weights)
    assert [*zip(entries.bags.tolist(), entries.cells.tolist(), strict=True)] == [(70, 1), (70, 3), (90, 2)]
    assert entries.affinities == pytest.approx([4 / 30**0.5, 3 / 30**0.5, 1])
    assert entries.signs.tolist() == [[0b11111111] * 8, [0b11111111] * 8, [0b00100010] * 8]


def test_a_cell_is_cut_into_parts_with_its_nearest_entries_first(monkeypatch):
    monkeypatch.setattr(cells, "PART_ENTRIES", 2)
    parts = Entries(np.array([5, 2, 5, 5]), np.arange(4), np.array([0.1, 0.3, 0.9, 0.5]), np.zeros((4, 8))).parts()
    assert (parts.values.tolist(), parts.lengths.tolist()) == ([1, 2, 3, 0], [1, 2, 1])


@pytest.mark.parametrize(("dimensions", "signs"), [(2, 256), (24, 256), (300, 320), (700, 512)])
def test_centres_and_axes_ignore_the_direction_that_all_words_share(dimensions, signs):
    rng = np.random.default_rng(dimensions)
    unit = directions(rng.normal(size=(90, dimensions)) + 3)[0]
    chosen = cells.choose_cells(unit, np.ones(90), np.ones(90, int), 7)
    assert (len(chosen.centres), len(chosen.axes)) == (7, signs)
    assert np.abs(np.vstack([chosen.centres, chosen.axes]) @ unit.mean(axis=0)).max() < 2e-3


def test_parts_are_read_by_promise_until_the_budget_is_spent():
    parts = Parts(np.array([1, 1, 4, 6]), np.arange(4), np.array([10, 10, 10, 10]), np.array([0.81, 0.04, 0.25, 1]))
    cosines = np.array([[1, 0.5, 0, 0, 0.6, 0, 0.4, 0, 0, 1]], np.float32)
    found = [parts.probed(cosines, Effort(4, read, 0)).values.tolist() for read in (1, 20, 21, 99)]
    # 0.5 × 0.9, 0.6 × 0.5 and 0.5 × 0.2. Cells 0 and 9 are empty, and 6 is not near.
    assert found == [[0], [0, 2], *[[0, 2, 1]] * 2]


@pytest.mark.parametrize("seed", range(5))
def test_the_likeliest_entries_have_the_greatest_product_with_the_rounded_query(seed, loops):
    rng = np.random.default_rng(seed)
    along, bits, bags = rng.normal(size=320), rng.random((400, 320)) < 0.5, rng.integers(0, 300, 400) << 20
    levels = np.floor(along / (probing.STEP * np.sqrt(np.mean(along**2))) + 4).clip(0, 7) - 3.5
    best = sorted(zip(-(np.where(bits, 1, -1) @ levels), bags.tolist(), strict=True))[:50]
    table = np.vstack([bags.view(np.uint64), np.packbits(bits, axis=1).view(np.uint64).T])
    parts = Lists(np.concatenate([table[:, :150].ravel(), table[:, 150:].ravel()]), np.array([150, 250]) * len(table))
    found = probing.likeliest(Spans.of(parts), np.array([0, 2]), along[None], 50)
    assert found.bags.tolist() == [bag for _, bag in sorted({*best})]


def test_effort_grows_with_the_root_of_the_texts_and_of_the_candidates():
    assert Effort.of(10**6, 8192, 10) == Effort(100, 24_000, 1_200)
    assert Effort.of(4 * 10**6, 8192, 100) == Effort(100, 48_000, 2_400)
    assert Effort.of(10**6, 8192, 400) == Effort(196, 48_000, 2_400)
