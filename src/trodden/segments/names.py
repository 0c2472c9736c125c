"""A short name for each segment, from the pages and folders that set it apart."""

import re
from calendar import month_name
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from trodden.arrays import Array
from trodden.segments.features import by_label
from trodden.sessions.url_tree import UrlTree

_MAX_LETTERS = 32
_WELL_COVERED, _WORTH_ADDING = 0.65, 0.15
_SUFFIX = re.compile(r"(?<=.)\.(s?html?|php|aspx?|jsp|cfm|cgi|pl|txt|pdf)$", re.IGNORECASE)
_DATE_FOLDER = re.compile(r"/((?:19|20)\d\d)(?:/(0[1-9]|1[0-2])(?:/[0-3]\d)?)?$")
_INITIALS = re.compile(r"\b([b-df-hj-np-tv-xz]{2,4}|faq|api)\b")
_FILLER = frozenset({"index", "default", "main", "page", "pages", "www", "en", "category", "tag"})


def name_segments(tree: UrlTree, touched: sparse.csr_array, labels: Array, count: int) -> list[str]:
    """Name labels 0 to `count` - 1. `touched` has a row for each session and a column for each node.

    A segment is named for the node that most of it and few others touch, and for a second if that leaves out much of
    it. The clearest cases choose first, and no two lead with the same node.
    """
    counts = (by_label(labels + 1, count + 1) @ touched)[1:].toarray()
    sizes, overall = np.bincount(labels + 1, minlength=count + 1)[1:], touched.sum(0)
    scores = 2 * counts / (sizes[:, None] + overall + 1e-9)
    scores[counts * len(labels) <= overall * sizes[:, None]] = 0
    scores *= 1 + 1e-6 * tree.depths * tree.is_folder  # of nodes that tell the same, the deepest folder
    chosen: dict[int, list[int]] = {}
    for label in np.argsort(-scores.max(1), kind="stable"):
        taken = [nodes[0] for nodes in chosen.values() if nodes]
        own = scores[label].copy()
        own[taken] = 0
        chosen[label] = _telling_nodes(own, touched[np.flatnonzero(labels == label)])
    paths = [[tree.names[node] for node in chosen[label]] for label in range(count)]
    return distinct_names(paths)


def _telling_nodes(scores: Array, members: sparse.csr_array) -> list[int]:
    if scores.max() == 0:
        return []
    first = int(scores.argmax())
    covered = members[:, [first]].sum(1) > 0
    if covered.mean() >= _WELL_COVERED:
        return [first]
    adds_sessions = members[np.flatnonzero(~covered)].sum(0) >= _WORTH_ADDING * len(covered)
    lies_above = members[np.flatnonzero(covered)].sum(0) == covered.sum()
    others = scores * (adds_sessions & ~lies_above)
    return [first, int(others.argmax())] if others.max() >= scores[first] / 2 else [first]


def distinct_names(paths: Sequence[Sequence[str]]) -> list[str]:
    """Put each segment's paths into words. Where two would read alike, the paths themselves are used."""
    names = [_phrase(each) for each in paths]
    repeated = Counter(names)
    names = [
        " and ".join(each) if each and repeated[name] > 1 else name for name, each in zip(names, paths, strict=True)
    ]
    places = [names[: place + 1].count(name) for place, name in enumerate(names)]
    return [name if place == 1 else f"{name} ({place})" for name, place in zip(names, places, strict=True)]


def _phrase(paths: Sequence[str]) -> str:
    if not paths:
        return "Mixed"
    (context, title), *others = map(_words, paths)
    for other_context, other in others:
        context = context if context == other_context else ""
        other = other.replace("Pages from", "pages from").replace("Home page", "the home page")
        title += f" and {other if len(title) + len(other) <= _MAX_LETTERS else 'more'}"
    return f"{context}: {title}" if context else title


def _words(path: str) -> tuple[str, str]:
    """A path's last step that says something, and before it the step that gives its context, if that adds any."""
    if date := _DATE_FOLDER.search(path):
        return "", f"Pages from {month_name[int(date[2] or 0)]} {date[1]}".replace("  ", " ")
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
    words = " ".join(re.sub(r"[-_+]", " ", step).split()) or step
    words = _INITIALS.sub(lambda found: found[0].upper(), words)
    if len(words) > _MAX_LETTERS:
        words = words[:_MAX_LETTERS].rsplit(" ", 1)[0] + "…"
    return words[0].upper() + words[1:]
