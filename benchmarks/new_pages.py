"""What a segment says about a visit that is known only by pages that the model never saw.

    python -m benchmarks.new_pages [LOG or LISTS.txt.gz ...]

Three pages in ten are taken out of the visits that a default `Segments` is fitted on. Each other visit is placed by
those pages alone, and scored in bits a page on its other pages, against their popularity in all visits of several
pages. A segment's popularity is blended with that by the share that does best. It uses only names that every release
has, so that releases can be compared.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import trodden
from benchmarks.harness import lists_in, real

COLUMNS = "Data", "Bits a page", "Standard error", "Runs"
HIDDEN, TESTED = 0.3, 0.3
MOST_VISITS, TOTAL_VISITS = 10_000, 50_000
BLENDS = (0.1, 0.3, 0.5, 0.8)


def lifts_of(lists: list[list[str]], seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    pages = sorted({page for visit in lists for page in visit})
    hidden = {page for page in pages if rng.random() < HIDDEN}
    visits = [lists[place] for place in rng.permutation(len(lists))[:MOST_VISITS]]
    split = [([p for p in visit if p in hidden], [p for p in visit if p not in hidden]) for visit in visits]
    train = [known for _, known in split[int(TESTED * len(split)) :] if known]
    test = [(new, known) for new, known in split[: int(TESTED * len(split))] if new and known]
    if not test:
        return []
    model = trodden.Segments(random_state=seed).fit(trodden.Sessions.from_lists(train))
    placed = model.predict(trodden.Sessions.from_lists([new for new, _ in test]))
    place = {page: number for number, page in enumerate(pages)}
    counts = np.zeros((model.n_clusters_, len(pages)))
    overall = np.full(len(pages), 0.5)
    for label, visit in zip(model.labels_, train, strict=True):
        if len(seen := list({place[page] for page in visit})) > 1:
            counts[label, seen] += 1
            overall[seen] += 1
    overall /= overall.sum()
    lifts = (counts + overall) / (counts.sum(1, keepdims=True) + 1) / overall
    return [lifts[label, place[page]] for label, (_, known) in zip(placed, test, strict=True) for page in set(known)]


def run(paths: Sequence[Path] = ()) -> Iterator[tuple[object, ...]]:
    for path in paths or [*real("sessions/wikispeedia.txt.gz"), *real("logs/wordpress-2016.log.gz")]:
        lists = lists_in(path) if path.name.endswith(".txt.gz") else trodden.read(path).to_lists()
        runs = [lifts_of(lists, seed) for seed in range(TOTAL_VISITS // min(len(lists), MOST_VISITS))]
        means = max(
            ([np.log2(blend + (1 - blend) * np.array(run)).mean() for run in runs if run] for blend in BLENDS), key=sum
        )
        yield path.name, f"{np.mean(means):.3f}", f"{np.std(means) / len(means) ** 0.5:.3f}", len(means)


if __name__ == "__main__":
    for row in run([Path(each) for each in sys.argv[1:]]):
        print("{}: {} ± {} bits in {} runs".format(*row))
