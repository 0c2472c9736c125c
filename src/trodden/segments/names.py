"""A short name for each segment or community, from the pages, folders and words that set it apart."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from trodden.arrays import Array
from trodden.segments.features import by_label, word_matrix
from trodden.segments.words import SUFFIX, is_dated, page_texts, page_words, shared_words, spelled_out

_MAX_LETTERS = 32
_WELL_COVERED, _WORTH_ADDING = 0.65, 0.15
_KEYWORD_MERIT, _PAGE_MERIT, _WORD_MERIT, _LONG_PAGE_MERIT = 2, 0.9, 0.85, 0.5  # as names, beside a folder
_NUMBER_MERIT = 0.6  # for a path of numbers alone
_SPELLING_PAGES = 40
_SUFFIX = re.compile(rf"(?<=.){SUFFIX.removeprefix('(?i)')}$", re.IGNORECASE)
_INITIALS = re.compile(r"\b([b-df-hj-np-tv-xz]{2,4}|faq|api)\b")
_FILLER = frozenset({"index", "default", "main", "page", "pages", "www", "m", "en", "category", "tag"})


@dataclass(frozen=True)
class Nodes:
    """The pages and folders, or the categories, that a group can be named for. Parents come before their children."""

    paths: pl.Series
    is_folder: Array
    titles: pl.Series | None = None


class Term(NamedTuple):
    """One part of a name: a path, or with `is_word` a word. `title` is how to spell it, where that is known."""

    path: str
    title: str | None = None
    is_word: bool = False


def name_groups(
    nodes: Nodes, touched: sparse.csr_array, labels: Array, count: int, keywords: Mapping[int, str] | None = None
) -> list[str]:
    """Name labels 0 to `count` - 1. `touched` has a row for each session and a column for each node.

    A group is named for the node or word that most of it and few others touch, and for a second if that leaves out
    much of it. The clearest cases choose first, no two lead with the same one, and none is named for a date. A label
    that was gathered round one of the `keywords` leans to it.
    """
    is_seen = touched.sum(0) > 0
    words = page_words(nodes.paths, nodes.titles, folders=False)
    words = words.filter(is_seen[words["page"]])
    known = shared_words(words, int(is_seen.sum()))
    has = word_matrix(words, known, len(nodes.paths))
    touched = sparse.hstack((touched, (touched @ has).sign()), "csr")
    counts = (by_label(labels + 1, count + 1) @ touched)[1:].toarray()
    sizes, overall = np.bincount(labels + 1, minlength=count + 1)[1:], touched.sum(0)
    scores = 2 * counts / (sizes[:, None] + overall + 1e-9) * np.append(_merits(nodes), [_WORD_MERIT] * len(known))
    scores[counts * len(labels) <= overall * sizes[:, None]] = 0
    for label, keyword in (keywords or {}).items():
        scores[label, len(nodes.paths) :][(known == keyword).to_numpy()] *= _KEYWORD_MERIT
    chosen: dict[int, list[int]] = {}
    for label in np.argsort(-scores.max(1), kind="stable"):
        own = scores[label].copy()
        own[[columns[0] for columns in chosen.values() if columns]] = 0
        chosen[label] = _telling_columns(own, touched[np.flatnonzero(labels == label)], len(nodes.paths))

    def term(label: int, column: int) -> Term:
        if (word := column - len(nodes.paths)) < 0:
            return Term(nodes.paths[column], None if nodes.titles is None else nodes.titles[column])
        read = counts[label, : len(nodes.paths)] * has[:, [word]].toarray()[:, 0]
        pages = np.argsort(-read, kind="stable")[: min(_SPELLING_PAGES, np.count_nonzero(read))]
        titles = None if nodes.titles is None else nodes.titles.gather(pages)
        texts = page_texts(nodes.paths.gather(pages), titles, folders=False).to_list()
        return Term(known[word], spelled_out(known[word], texts), is_word=True)

    return distinct_names([[term(label, column) for column in chosen[label]] for label in range(count)])


def _merits(nodes: Nodes) -> Array:
    """How well each node would do as a name. Of nodes that tell the same, the deepest folder does best."""
    is_long = nodes.paths.str.contains(f"[^/]{{{_MAX_LETTERS + 5}}}$").to_numpy()
    depths = nodes.paths.str.count_matches("/", literal=True).to_numpy()
    is_clear = ~nodes.paths.str.contains(r"^\P{L}*\d\P{L}*$").to_numpy()
    if nodes.titles is not None:
        is_clear |= nodes.titles.is_not_null().to_numpy()
    merits = np.where(nodes.is_folder, 1 + 1e-6 * depths, np.where(is_long, _LONG_PAGE_MERIT, _PAGE_MERIT))
    merits *= np.where(is_clear, 1, _NUMBER_MERIT)
    return merits * ~is_dated(nodes.paths)


def _telling_columns(scores: Array, members: sparse.csr_array, first_word: int) -> list[int]:
    if scores.max() == 0:
        return []
    first = int(scores.argmax())
    covered = members[:, [first]].sum(1) > 0
    if covered.mean() >= _WELL_COVERED:
        return [first]
    adds_sessions = members[np.flatnonzero(~covered)].sum(0) >= _WORTH_ADDING * len(covered)
    lies_above = members[np.flatnonzero(covered)].sum(0) == covered.sum()
    others = scores * (adds_sessions & ~lies_above)
    if first < first_word:  # beside a folder, a word that runs across folders is mostly a generic one
        others[first_word:] = 0
    return [first, int(others.argmax())] if others.max() >= scores[first] / 2 else [first]


def distinct_names(terms: Sequence[Sequence[Term]]) -> list[str]:
    """Put each group's terms into words. Where two would read alike, the paths themselves are used."""
    names = [_phrase(each) for each in terms]
    repeated = Counter(names)
    return numbered(
        [
            " and ".join(term.path for term in each) if each and repeated[name] > 1 and not each[0].is_word else name
            for name, each in zip(names, terms, strict=True)
        ]
    )


def numbered(names: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """The names, with a number after each that is taken or came before, in any letter case."""
    distinct, used = [], {name.casefold() for name in taken}
    for name in names:
        tries = (f"{name} ({place})" if place > 1 else name for place in range(1, len(used) + 2))
        distinct.append(next(each for each in tries if each.casefold() not in used))
        used.add(distinct[-1].casefold())
    return distinct


def _phrase(terms: Sequence[Term]) -> str:
    if not terms:
        return "Mixed"
    (context, title), *others = (("", _title(term.title)) if term.title else _words(term.path) for term in terms)
    for other_context, other in others:
        other = other.replace("Home page", "the home page")
        if f" {other} ".casefold() not in f" {context} {title} ".casefold():
            context = context if context == other_context else ""
            title += f" and {other if len(title) + len(other) <= _MAX_LETTERS else 'more'}"
    return f"{context}: {title}" if context else title


def _words(path: str) -> tuple[str, str]:
    """A path's last step that says something, and before it the step that gives its context, if that adds any."""
    address, _, query = path.partition("?")
    steps = [_SUFFIX.sub("", step) for step in address.split("/") if step]
    if query:
        value = query.split("&")[0].partition("=")[2]
        steps.append(value if re.search(r"[^\W\d]{3}", value) else query)
    spoken = [step for step in steps if step.lower() not in _FILLER and step != ":id"] or steps
    if not spoken:
        return "", "Home page"
    if spoken[-1].lower() in ("category", "tag", "author"):
        return "", f"{_title(spoken[-1])} pages"
    wordy = [step for step in spoken[:-1] if re.search(r"[^\W\d]", step)]
    title, context = _title(spoken[-1]), _title(wordy[-1]) if wordy else ""
    if not re.search(r"[^\W\d]", spoken[-1]):
        number = "/".join(spoken[spoken.index(wordy[-1]) + 1 :] if wordy else spoken)
        return "", f"{context} {number}" if context else f"/{number}"
    if context.lower() in title.lower() or len(context) + len(title) > _MAX_LETTERS:
        return "", title
    return context, title


def _title(step: str) -> str:
    """`sts-71` is `STS-71`, `size_guide` is `Size guide`, a host stays as it is, and a long slug is cut short."""
    if re.fullmatch(r"[a-z]{0,3}-?\d+(-?[a-z])?", step):
        return step.upper()
    if re.fullmatch(r"[\w-]+(\.[\w-]+)*\.[a-z]{2,}", step):
        return step
    words = " ".join((step if " " in step else re.sub(r"[-_+]", " ", step)).split()) or step
    words = _INITIALS.sub(lambda found: found[0].upper(), words)
    if len(words) > _MAX_LETTERS:
        words = words[:_MAX_LETTERS].rsplit(" ", 1)[0] + "…"
    return words if words[1:2].isupper() else words[0].upper() + words[1:]
