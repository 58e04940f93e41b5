"""The inner loop of tree prediction."""

from sepcat.arrays import Array, FloatArray
from sepcat.jit import kernel


@kernel
def add_leaf_values(
    rows: Array, roots: Array, column: Array, threshold: Array, children: Array, value: FloatArray, work: Array,
    totals: FloatArray,
) -> None:  # fmt: skip
    """Add to `totals` the value of the leaf that each row reaches in each tree. `work` has shape (2, rows).

    All rows descend a level together, with no branch on the data: one row's wait for memory then overlaps the next
    one's, and nothing is mispredicted. A leaf is its own child, and every other node has a value of 0.
    """
    active, nodes = work[0], work[1]
    for root in roots:
        count = len(rows)
        for row in range(count):
            active[row], nodes[row] = row, root
        for _level in range(len(column)):
            descending = 0
            for slot in range(count):
                row, node = active[slot], nodes[slot]
                totals[row] += value[node]
                child = children[node, int(rows[row, column[node]] > threshold[node])]
                active[descending], nodes[descending] = row, child
                descending += int(child != node)
            count = descending
            if count == 0:
                break
