"""E-mail addresses, UUIDs and tokens become `:id`, so that no result names a person or holds a secret."""

import re

import polars as pl

from trodden.visits.distinct import map_some

MASK = ":id"
_EMAIL = r"[\w.+'%-]+(?:@|%40)(?:[\w-]+\.)+[A-Za-z]{2,}"
_SCALED_IMAGE = r"@\d(?:\.\d+)?x\.\w+$"
_UUID = r"[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}"
_HEX = r"(^|[^0-9A-Za-z])[0-9A-Fa-f]{16,}($|[^0-9A-Za-z])"
_MAY_HOLD_TOKEN = r"[0-9][A-Za-z]+[0-9]|[a-z][A-Z]+[a-z]{1,3}[A-Z0-9]|[A-Za-z0-9]{20}"
_WEB_TOKEN = r"eyJ[\w-]{10,}\.[\w-]+\.[\w-]*"
_RUN = re.compile(r"[A-Za-z0-9_+-]{20,}={0,2}")
_CHUNK = re.compile(r"[A-Za-z0-9]+")
_LONG_HEX = re.compile(r"(?=[A-Fa-f]*[0-9])[0-9A-Fa-f]{16,}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_WORD = re.compile(
    r"(?=.*[aeiouy])(?!.*(?:[^aeiouy]{5}|q[^u]|[jvwxz][bcdfgjkmpqvwxz]|[bcfgkmpt][jqvx]))[a-z]{3,}", re.I
)


def masked(texts: pl.Series) -> pl.Series:
    places = texts.str.contains(r"@|%40|[A-Za-z0-9_+-]{16}").arg_true()
    text = pl.col(texts.name)
    without_email = pl.when(text.str.contains(_SCALED_IMAGE)).then(text).otherwise(text.str.replace_all(_EMAIL, MASK))
    plain = without_email.str.replace_all(f"{_UUID}|{_WEB_TOKEN}", MASK).str.replace_all(_HEX, f"${{1}}{MASK}${{2}}")
    some = texts[places].to_frame().select(plain).to_series()
    return texts.clone().scatter(places, map_some(some, _MAY_HOLD_TOKEN, lambda each: _RUN.sub(_mask_run, each)))


def _mask_run(run: re.Match[str]) -> str:
    if _is_token(run[0]):
        return MASK
    return _CHUNK.sub(lambda chunk: MASK if _is_token(chunk[0]) or _LONG_HEX.search(chunk[0]) else chunk[0], run[0])


def _is_token(text: str) -> bool:
    """Whether text is long, keeps switching between letters, digits and cases, and is mostly not words."""
    if len(text) < 20:
        return False
    chunks = [_PIECE.findall(chunk) for chunk in _CHUNK.findall(text)]
    switches = sum(len(pieces) - 1 for pieces in chunks)
    is_mixed = any(map(str.isdigit, text)) or switches >= 8
    readable = sum(
        len(piece)
        for pieces in chunks
        for piece in pieces
        if len(pieces) == 1 or _WORD.fullmatch(piece) or re.fullmatch(r"(19|20)\d\d(\d{4})?", piece)
    )
    needed = 0.6 if len(chunks) <= 2 else 0.4
    return is_mixed and switches >= 3 and (readable < needed * len(text) or switches > 0.4 * len(text))
