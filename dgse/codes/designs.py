"""Block designs: lists of class subsets in which every pair of classes meets about equally often."""

import random
from collections import defaultdict
from functools import lru_cache
from itertools import combinations
from math import ceil, comb, gcd

import numpy as np

Block = tuple[int, ...]

# Up to this many blocks, all subsets are cheap enough to stand in for a smaller exact design.
FEW_BLOCKS = 70


def layer_length(n_classes: int, block_size: int) -> int:
    """The number of blocks in `balanced_layer`; a lower bound where that is only near-balanced."""
    if block_size == 3:
        return comb(n_classes, 2) * _triple_meetings(n_classes) // 3
    if block_size == 2 or comb(n_classes, block_size) <= FEW_BLOCKS:
        return comb(n_classes, block_size)
    return ceil(comb(n_classes, 2) / comb(block_size, 2))


@lru_cache(maxsize=32)
def balanced_layer(n_classes: int, block_size: int) -> tuple[Block, ...]:
    """Blocks of one size that cover every pair, ordered so that prefixes use the classes evenly."""
    if block_size == 2:
        return tuple(_round_robin(n_classes))
    if layer_length(n_classes, block_size) == comb(n_classes, block_size):
        return tuple(_in_rounds(list(combinations(range(n_classes), block_size))))
    if block_size == 3:
        return tuple(_in_rounds(_triple_system(n_classes)))
    return tuple(_greedy_cover(n_classes, block_size))


def _round_robin(n_classes: int) -> list[Block]:
    # The circle method; with an odd count, whoever meets the extra seat sits the round out.
    circle = n_classes - 1 + n_classes % 2
    pairs: list[Block] = []
    for turn in range(circle):
        if circle < n_classes:
            pairs.append((turn, circle))
        for step in range(1, (circle + 1) // 2):
            pairs.append(tuple(sorted(((turn + step) % circle, (turn - step) % circle))))
    return pairs


def _in_rounds(blocks: list[Block]) -> list[Block]:
    ordered: list[Block] = []
    while blocks:
        busy: set[int] = set()
        postponed = []
        for block in blocks:
            if busy.isdisjoint(block):
                busy.update(block)
                ordered.append(block)
            else:
                postponed.append(block)
        blocks = postponed
    return ordered


def _triple_meetings(n_classes: int) -> int:
    """How often each pair meets in the smallest triple system on this many classes."""
    return gcd(n_classes - 2, 6)


def _triple_system(n_classes: int) -> list[Block]:
    """Stinson's hill climbing: add a triple on pairs that still lack meetings, evicting what it overfills."""
    meetings = _triple_meetings(n_classes)
    # Only Random.random() is promised to give the same numbers in every Python version.
    draw = random.Random(n_classes).random
    triples_of: dict[Block, list[Block]] = defaultdict(list)
    wanted = [set(range(n_classes)) - {point} for point in range(n_classes)]
    triples: set[Block] = set()

    def pick(points: set[int]) -> int:
        return sorted(points)[int(draw() * len(points))]

    def evict(triple: Block) -> None:
        triples.remove(triple)
        for a, b in combinations(triple, 2):
            triples_of[a, b].remove(triple)
            wanted[a].add(b)
            wanted[b].add(a)

    while len(triples) < layer_length(n_classes, 3):
        first = int(draw() * n_classes)
        if not wanted[first]:
            continue
        second = pick(wanted[first])
        thirds = wanted[first] - {second}
        # An occasional free choice gets out of the states where every wanted triple is already there.
        if not thirds or draw() < 0.5 / n_classes:
            thirds = set(range(n_classes)) - {first, second}
        triple = tuple(sorted((first, second, pick(thirds))))
        if triple in triples:
            continue
        for a, b in combinations(triple, 2):
            if len(triples_of[a, b]) == meetings:
                evict(triples_of[a, b][int(draw() * meetings)])
            triples_of[a, b].append(triple)
            if len(triples_of[a, b]) == meetings:
                wanted[a].remove(b)
                wanted[b].remove(a)
        triples.add(triple)
    return sorted(triples)


def _greedy_cover(n_classes: int, block_size: int) -> list[Block]:
    """Grow each block with the class that meets most strangers in it and repeats fewest meetings."""
    meetings = np.eye(n_classes, dtype=np.int64)
    strangers = np.full(n_classes, n_classes - 1)
    blocks: list[Block] = []
    while strangers.any():
        block = [int(strangers.argmax())]
        cost = -strangers / n_classes
        while len(block) < block_size:
            met = meetings[block[-1]]
            cost += met + 2 * (met > 0)
            cost[block[-1]] = np.inf
            block.append(int(cost.argmin()))
        meetings[np.ix_(block, block)] += 1
        strangers[block] = (meetings[block] == 0).sum(axis=1)
        blocks.append(tuple(sorted(block)))
    return blocks
