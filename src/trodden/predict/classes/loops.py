"""The inner loops of the neighbour search."""

from trodden.arrays import Array
from trodden.kernels import kernel


@kernel
def sum_terms(
    offsets: Array,
    pages: Array,
    counts: Array,
    index: Array,
    holders: Array,
    held: Array,
    alone: Array,
    powers: Array,
    out: Array,
) -> None:
    """Fill a row of `out` for each query with the sum over pages of |a − b|ᵖ, or of |a − b| / (a + b) without `powers`.

    Start as if no page were shared, with each side's sum `alone`, and correct that for the pages that are. Page `p` is
    in the known sessions `holders[index[p]:index[p + 1]]`, `held` times each.
    """
    for query in range(len(out)):
        own = 0.0
        for entry in range(offsets[query], offsets[query + 1]):
            own += powers[counts[entry]] if len(powers) else 1.0
        for known in range(len(alone)):
            out[query, known] = alone[known] + own
        for entry in range(offsets[query], offsets[query + 1]):
            a = counts[entry]
            for place in range(index[pages[entry]], index[pages[entry] + 1]):
                b = held[place]
                change = powers[abs(a - b)] - powers[a] - powers[b] if len(powers) else abs(a - b) / (a + b) - 2
                out[query, holders[place]] += change


@kernel
def vote(distances: Array, members: Array, nearest: Array, votes: Array) -> None:
    """Fill each row of `nearest` with the closest columns in order, and of `votes` with the classes of the neighbours.

    A column stands for identical sessions, `members[column, class]` of each class. The neighbours are as many sessions
    as `nearest` is wide, and all that tie with the last of them.
    """
    wanted, columns = nearest.shape[1], distances.shape[1]
    for row in range(len(distances)):
        found, radius = 0, 1e300
        for column in range(columns):
            distance = distances[row, column]
            if distance < radius:
                found += found < wanted
                place = found - 1
                while place and distances[row, nearest[row, place - 1]] > distance:
                    nearest[row, place] = nearest[row, place - 1]
                    place -= 1
                nearest[row, place] = column
                if found == wanted:
                    radius = distances[row, nearest[row, found - 1]]
        reached = 0
        for place in range(found):
            if reached < wanted:
                radius = distances[row, nearest[row, place]]
                for label in range(members.shape[1]):
                    reached += members[nearest[row, place], label]
        radius += 1e-6 * abs(radius) + 1e-9
        for column in range(columns):
            if distances[row, column] <= radius:
                for label in range(members.shape[1]):
                    votes[row, label] += members[column, label]
