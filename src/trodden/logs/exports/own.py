"""Which of a table's other columns become dimensions: those that sort people into groups, and single nobody out."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

import polars as pl

from trodden.logs.exports.cells import EMPTY, unless
from trodden.logs.exports.nesting import Field

MOST_COLUMNS = 24
MOST_VALUES = 1_000
LONGEST_VALUE = 100
FEWEST_TO_JUDGE = 5
_PRIVATE_WORDS = (
    r"e_?mail|mail|phone|tel|telephone|mobile_number|address|addr|street|zip|zipcode|postcode|postal|ip|ipaddress|ipv\d"
    r"|lat|latitude|lon|lng|longitude|agent|useragent|ua|password|passwd|secret|token|cookie|ssn|iban|card_number|dob"
    r"|birth\w*|(?:sur|first|last|full|user|nick|given|family)name|login|fingerprint|query|search_term|keyword"
    r"|comments?|notes?|message|text"
)
_THINGS = (
    "app|brand|button|campaign|category|channel|city|content|country|event|experiment|feature|flag|form|group|item"
    "|link|list|page|plan|product|promotion|region|screen|section|segment|site|step|store|test|variant|variation"
    "|version"
)
_PRIVATE_NAME = re.compile(
    rf"(?:^|_)(?:{_PRIVATE_WORDS})(?:_|$)|^(?!.*(?:{_THINGS})_name$).*(?:^|_)name$"
    rf"|^(?!.*(?:{_THINGS})_id$).*(?:^|_)(?:\w*clid|u*id|guid|userid|sessionid)$|^(?:user|customer|client|person|member)$"
    r"|^unnamed_\d+$|^index$|^event_id$"
)
_PRIVATE_VALUE = (
    r"(?i)\S(?:@|%40)\S+\.\S|\b[0-9]{1,3}(?:\.[0-9]{1,3}){3}\b|[0-9a-f]{1,4}::|(?:[0-9a-f]{1,4}:){4}|mozilla/|://|\?\S*="
    r"|[0-9a-f]{16}|[0-9a-f]{8}-[0-9a-f]{4}-|(?:[0-9][ ()-]{0,2}){9}"
)
_NO_LABEL = (
    r"^(?:20[0-9]{6}$|[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}|[0-9]{1,2}:[0-9]{2}|[{\[/])"
)


class Own(NamedTuple):
    field: Field
    known: list[str]

    def kept(self, values: pl.Series) -> pl.Series:
        """The values without any that are private. Past the limit, those that the sample lacked are `(other)`."""
        distinct = values.drop_nulls().unique()
        is_bad = distinct.is_in(EMPTY) | distinct.str.contains(_PRIVATE_VALUE)
        if len(bad := distinct.filter(is_bad | (distinct.str.len_chars() > LONGEST_VALUE))):
            values = unless(values, bad.to_list())
        if len(distinct) - len(bad) > MOST_VALUES:
            return values.set(~values.is_in(self.known).fill_null(True), "(other)")
        return values


def is_private(name: str) -> bool:
    """Whether a column's name says that it is about one person."""
    words = re.sub(r"[\W_]+", "_", re.sub("(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()
    return not words or _PRIVATE_NAME.search(words) is not None


def are_private(values: pl.Series) -> bool:
    """Whether a fifth or more of these values are addresses, agents or ids."""
    return 5 * values.str.contains(_PRIVATE_VALUE).sum() > len(values)


def choose(
    sample: Mapping[Field, pl.Series], people: pl.Series, asked: Collection[Field], reserved: Collection[str]
) -> dict[str, Own]:
    """The dimensions by name. Those `asked` for come first, then those that vary, in the table's order."""
    values = {field: unless(column, EMPTY) for field, column in sample.items()}
    kept = [field for field in values if field in asked or _groups_people(values[field], people)]
    kept.sort(key=lambda field: (field not in asked, values[field].n_unique() < 2))
    found: dict[str, Own] = {}
    for field in kept[: max(MOST_COLUMNS, len(asked))]:
        short, whole = _name(field.name.rpartition(".")[2]), _name(field.name)
        name = next(
            each
            for each in (short, whole, f"own_{whole}", f"own_{whole}_{len(found)}")
            if each not in {*found, *reserved}
        )
        found[name] = Own(field, values[field].drop_nulls().unique().sort().head(MOST_VALUES).to_list())
    return found


def _name(text: str) -> str:
    name = re.sub(r"\W+", "_", text).strip("_") or "column"
    return name if name[0].islower() else name.lower()


def _groups_people(values: pl.Series, people: pl.Series) -> bool:
    pairs = pl.DataFrame({"value": values, "person": people}).drop_nulls("value").unique()
    counts = pairs.group_by("value").len()
    if not 0 < counts.height <= MOST_VALUES / 2:
        return False
    text = counts["value"]
    is_bad = text.str.contains(_PRIVATE_VALUE) | text.str.contains(_NO_LABEL) | (text.str.len_chars() > LONGEST_VALUE)
    if 5 * counts["len"].filter(is_bad).sum() > pairs.height:
        return False
    is_shared = 2 * (counts["len"] == 1).sum() <= pairs.height
    return is_shared or counts.height < FEWEST_TO_JUDGE
