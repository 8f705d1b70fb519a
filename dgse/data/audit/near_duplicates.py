"""Rows that are one record with a little noise added, or rounded otherwise.

Such rows lie far closer to each other than to any other row. So a row's distances to its neighbours, in
order, jump after its last copy, which those in a smooth cloud of rows seldom do.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors

from dgse.data.audit.features import (
    Feature,
    Features,
    alone_unless,
    components,
    first_rows,
    sample_rows,
    sizes,
)

_LEAST_ROWS = 20
_LEAST_VALUES = 20  # A column of fewer is a category or a rating, in which no row is nearer than chance.
_MOST_COLUMNS = 48
_AXES = 8  # A k-d tree of more is hardly quicker than comparing all pairs.
_NEIGHBOURS = 24
_SLACK = 2
_PROBES, _BATCH = 1500, 4000  # rows
_RESOLUTION = 1e-5  # of distances between standardised float32 values
_LEAST_JUMP, _CLEAR_JUMP = 2, 10
_FALSE_DISCOVERIES = 0.2
_LEAST_GAIN, _LEAST_Z = 0.02, 4
_LEAST_AGREEMENT = 0.8  # Copies share their label.
_LEAST_SHARE_CLEAR = 0.1


class Neighbours(NamedTuple):
    """Some rows' nearest others, in order. Each array has a line for each row."""

    rows: np.ndarray
    distances: np.ndarray
    jumps: np.ndarray  # the next distance over this one; 0 where the rows so far are much of a class

    def n_copies(self, least_jump: float) -> np.ndarray:
        """How many come before the last jump of this size."""
        return ((self.jumps >= least_jump) * np.arange(1, self.jumps.shape[1] + 1)).max(axis=1)


class Space:
    """Rows as points. Rows of different `cells` are never close."""

    def __init__(self, points: np.ndarray, cells: np.ndarray, targets: np.ndarray) -> None:
        self.points, self.cells, self.targets = points, cells, targets
        self.class_sizes = sizes(targets)
        if points.shape[1] > _AXES:
            sample = points[sample_rows(np.arange(len(points)), _PROBES)]
            points = points @ np.linalg.eigh(np.cov(sample.T))[1][:, -_AXES:].astype(np.float32)
        self.tree = KDTree(np.column_stack([points, 1e3 * cells]), leafsize=32, balanced_tree=False)

    def neighbours(self, rows: np.ndarray, *, exact: bool = False) -> Neighbours:
        """Unless they must be `exact`, the tree proposes them: it finds the copies, but may miss others."""
        count = min(_NEIGHBOURS + 1, len(self.points))
        if exact and self.points.shape[1] > _AXES:
            search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(self.points)
            found = search.kneighbors(self.points[rows], return_distance=False)
        else:
            found = self.tree.query(self.tree.data[rows], count, eps=0 if exact else _SLACK)[1]
        # A row of another cell is no nearer than a row taken at random.
        strangers = np.random.default_rng(0).integers(len(self.points), size=len(rows))
        to_stranger = np.linalg.norm(self.points[strangers] - self.points[rows], axis=1, keepdims=True)
        is_mate = self.cells[found] == self.cells[rows, None]
        distances = np.linalg.norm(self.points[found] - self.points[rows, None], axis=2)
        distances = np.where(found == rows[:, None], -1, np.where(is_mate, distances, np.inf))
        order = np.argsort(distances, axis=1)[:, 1:]
        found, distances = (np.take_along_axis(each, order, axis=1) for each in (found, distances))
        distances = np.maximum(distances, _RESOLUTION)
        jumps = np.where(np.isinf(distances), to_stranger, distances)[:, 1:] / distances[:, :-1]
        # A small class may be one tight cluster.
        is_small = 5 * np.arange(2, jumps.shape[1] + 2) < self.class_sizes[rows, None]
        return Neighbours(found, distances, jumps * is_small)


def near_duplicates(
    columns: list[Feature], targets: np.ndarray, rows: np.ndarray, subjects: Sequence[np.ndarray] = ()
) -> np.ndarray | None:
    """Give near duplicates one number, if those of `rows` are many and would flatter a score.

    A subject's rows may be as close. Those that share a value of any of `subjects` are no evidence.
    """
    if len(targets) < _LEAST_ROWS:
        return None
    fine, coarse = _fine_and_coarse(columns, sample_rows(np.arange(len(targets)), _PROBES))
    if not fine:
        return None
    dimension = 0.0
    # Copies may differ in a category. But where measurements are few, only the categories set them apart.
    for categories in ([], coarse) if coarse and len(fine) < _AXES else ([],):
        places = Features.of([*fine, *categories], len(targets)).number_rows()
        if len(firsts := first_rows(places)) < _LEAST_ROWS:
            break
        cells = Features.of(categories, len(targets)).number_rows()
        space = Space(_standardised(fine, firsts), cells[firsts], targets[firsts])
        probes = sample_rows(np.unique(places[rows]), _PROBES)
        for exact in False, True:  # A missed neighbour may look like a jump, so a find is checked.
            near = space.neighbours(probes, exact=exact)
            for values in subjects:
                near.jumps[values[firsts[probes]] == values[firsts[near.rows[:, 0]]]] = 0
            # Within categories chance gives more jumps, since measurements depend on them.
            dimension = dimension if categories else _dimension(near.distances, len(fine))
            least_jump = _least_jump(near, probes, space, max(dimension / 2, 1) if categories else dimension)
            if not least_jump:
                break
        if least_jump:
            sets = _link(space, near, least_jump)
            return alone_unless((sizes(sets) > 1)[places], sets[places])
    return None


def _fine_and_coarse(columns: list[Feature], sample: np.ndarray) -> tuple[list[Feature], list[Feature]]:
    fine: list[Feature] = []
    coarse: list[Feature] = []
    for column in columns:
        n_values = len(np.unique(column.at(sample))) if column.kind == "number" else 0
        (fine if n_values > min(_LEAST_VALUES, len(sample) / 3) else coarse).append(column)
    return fine[:: 1 + len(fine) // _MOST_COLUMNS], coarse


def _standardised(columns: list[Feature], rows: np.ndarray) -> np.ndarray:
    points = np.empty((len(rows), len(columns)), np.float32)
    for position, column in enumerate(columns):
        values = column.at(rows)
        values = values / np.nanmax(np.abs(values))  # Their sum might overflow.
        values = np.nan_to_num(values - np.nanmedian(values))
        points[:, position] = values / np.abs(values).mean()
    return points


def _dimension(distances: np.ndarray, n_columns: int) -> float:
    """In d dimensions, a ball that holds twice as many rows is 2 ** (1 / d) times as wide."""
    radii = distances[:, distances.shape[1] // np.array([8, 4, 2, 1]) - 1]
    # The median of three doublings, since one may span the jump.
    growth = np.median(np.median(np.diff(np.log2(radii)), axis=0))
    return 1 / np.clip(growth, 1 / n_columns, 1)


def _least_jump(near: Neighbours, rows: np.ndarray, space: Space, dimension: float) -> float | None:
    """The least jump that marks copies, if they tell a row's class better than the next row does."""
    jumps = np.sort(near.jumps.max(axis=1))[::-1]
    # Chance gives a jump in one row of jump ** dimension. This is Benjamini and Hochberg's cut.
    shares = np.arange(1, len(jumps) + 1) / len(jumps)
    is_rare = (jumps >= _LEAST_JUMP) & (jumps >= (_FALSE_DISCOVERIES * shares) ** (-1 / dimension))
    if not is_rare.any():
        return None
    least = jumps[is_rare].min()
    n_copies, agrees = near.n_copies(least), space.targets[near.rows] == space.targets[rows, None]
    nearest, beyond = agrees[n_copies > 0, 0], agrees[n_copies > 0, n_copies[n_copies > 0]]
    gain, doubt = nearest.sum() - beyond.sum(), np.sqrt(np.count_nonzero(nearest != beyond))
    if gain > max(_LEAST_GAIN * len(rows), _LEAST_Z * doubt) and nearest.mean() >= _LEAST_AGREEMENT:
        return least
    # Where the classes are easy, copies gain little, but plain ones are still copies.
    is_clear = near.n_copies(max(least, _CLEAR_JUMP)) > 0
    is_plain = is_clear.mean() >= _LEAST_SHARE_CLEAR and agrees[is_clear, 0].mean() > 0.95
    return max(least, _CLEAR_JUMP) if is_plain else None


def _link(space: Space, probed: Neighbours, least_jump: float) -> np.ndarray:
    """Link each row to those before its jump, and to any that are as close as copies usually are."""
    n_copies = probed.n_copies(least_jump)
    radius = 1.5 * np.median(probed.distances[n_copies > 0, n_copies[n_copies > 0] - 1])
    starts, ends, lengths = map(np.concatenate, zip(*_links(space, least_jump, radius), strict=True))
    largest = max(8 * (np.median(n_copies[n_copies > 0]) + 1), len(space.points) / 100)
    for scale in 1, 0.8, 0.6, 0.4, 0.2, 0:  # Where rows are dense, a radius would chain them all.
        is_short = lengths <= scale * radius
        sets = components(starts[is_short], ends[is_short], len(space.points))
        if np.bincount(sets).max() <= largest:
            break
    return sets


def _links(space: Space, least_jump: float, radius: float) -> Iterator[tuple[np.ndarray, ...]]:
    """Starts, ends and lengths. A link before a jump has no length."""
    order = space.tree.indices  # Rows that lie together are looked up faster together.
    for rows in np.split(order, range(_BATCH, len(order), _BATCH)):
        near = space.neighbours(rows)
        is_copy = np.arange(near.rows.shape[1]) < near.n_copies(least_jump)[:, None]
        lengths = np.where(is_copy, 0, near.distances)
        is_link = lengths <= radius
        yield rows[np.nonzero(is_link)[0]], near.rows[is_link], lengths[is_link]
