"""A query's nearest rows so far: a heap of (distance, row) with the worst on top."""

from voteql.core.votes import Array
from voteql.native.compiler import inlined, kernel

NO_ROW = 2**62  # loses every tie


@inlined
def beats(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@inlined
def replace_worst(distances: Array, rows: Array, size: int, distance: float, row: int) -> None:
    at, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += beats(distances[child], rows[child], distances[child + 1], rows[child + 1])
        if not beats(distance, row, distances[child], rows[child]):
            break
        distances[at], rows[at] = distances[child], rows[child]
        at, child = child, 2 * child + 1
    distances[at], rows[at] = distance, row


@kernel
def sort_heaps(all_distances: Array, all_rows: Array) -> None:
    for query in range(len(all_rows)):
        distances, rows = all_distances[query], all_rows[query]
        for last in range(len(rows) - 1, 0, -1):
            distance, row = distances[last], rows[last]
            distances[last], rows[last] = distances[0], rows[0]
            replace_worst(distances, rows, last, distance, row)
