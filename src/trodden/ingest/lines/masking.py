"""E-mail addresses, UUIDs and tokens become `:id`, so that no result names a person or holds a secret."""

from functools import partial

import polars as pl

from trodden.sessions.distinct import changed_where

MASK = ":id"
_EMAIL = r"[\w.+'%-]+(?:@|%40)(?:[\w-]+\.)+[A-Za-z]{2,}"
_SCALED_IMAGE = r"@\d(?:\.\d+)?x\.\w+$"
_UUID = r"[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}"
_WEB_TOKEN = r"eyJ[A-Za-z0-9_-]{10,}\.[A-Za-z0-9_-]+\.[A-Za-z0-9_-]*"
_LONG_HEX = r"[0-9A-Fa-f]{16}"
_MIXED = r"[0-9][A-Za-z]|[A-Za-z][0-9]|(?:[a-z][A-Z].*){4}"
MAY_HOLD_ID = f"@|%40|{_UUID}|eyJ|{_LONG_HEX}|{_MIXED}"
_OFTEN_FOLLOWED_BY = (
    "a:bcdgiklmnprstuvxy b:aeiloruy c:acehiklortu d:adeiorsu e:acdefglmnprstvwx f:aefiloru g:aehiloru h:aeiotu "
    "i:acdefglmnoprstvz j:aeou k:aeis l:adeilostuy m:abeimopu n:acdeginostu o:cdfklmnoprstuvw p:aehilopru q:u "
    "r:acdegikmnorstuy s:acehiopstu t:aehiorstuy u:abcdegilmnprst v:aeio w:aehio x:pt y:eos z:e"
)
_LETTER_PAIRS = [row[0] + second for row in _OFTEN_FOLLOWED_BY.split() for second in row[2:]]
_USUAL_PAIRS = [
    *(spell(pair) for pair in _LETTER_PAIRS for spell in (str.lower, str.title, str.upper)),
    *(f"{number:02}" for number in range(100)),
]


def masked(texts: pl.Series) -> pl.Series:
    return changed_where(texts, MAY_HOLD_ID, _masked)


def _masked(texts: pl.Series) -> pl.Series:
    text = pl.first()
    without_email = pl.when(text.str.contains(_SCALED_IMAGE)).then(text).otherwise(text.str.replace_all(_EMAIL, MASK))
    for sign, change in (
        ("@|%40", without_email),
        (f"{_UUID}|eyJ", text.str.replace_all(f"{_UUID}|{_WEB_TOKEN}", MASK)),
        (_LONG_HEX, _with_runs_masked(text, "A-Za-z0-9", pl.element().str.contains(_LONG_HEX))),
        (_MIXED, _with_runs_masked(text, "A-Za-z0-9_+-", _is_token(pl.element()))),
        (r"[A-Za-z0-9]{20}", _with_runs_masked(text, "A-Za-z0-9", _is_token(pl.element()))),
    ):
        texts = changed_where(texts, sign, partial(_evaluated, change))
    return texts


def _evaluated(change: pl.Expr, texts: pl.Series) -> pl.Series:
    return texts.to_frame().select(change).to_series()


def _with_runs_masked(text: pl.Expr, letters: str, is_id: pl.Expr) -> pl.Expr:
    is_run = pl.element().str.contains(f"^[{letters}]")
    runs = text.str.extract_all(f"[{letters}]+|[^{letters}]+")
    return runs.list.eval(pl.when(is_run & is_id).then(pl.lit(MASK)).otherwise(pl.element())).list.join("")


def _is_token(run: pl.Expr) -> pl.Expr:
    return (run.str.len_bytes() >= 20) & run.str.contains(_MIXED) & (usual_share(run) < 0.6)


def usual_share(run: pl.Expr) -> pl.Expr:
    """In words and numbers most neighbouring characters are usual pairs. In random text about a third are."""
    length, separators = run.str.len_bytes().cast(pl.Int32), run.str.count_matches("[_+-]")
    return (run.str.find_many(_USUAL_PAIRS, overlapping=True).list.len() + separators) / (length - 1 - separators)
