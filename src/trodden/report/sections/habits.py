"""Rules and sequences."""

import polars as pl
from markupsafe import Markup

from trodden import patterns
from trodden.errors import TooLittleDataError
from trodden.report import words
from trodden.report.drawing.blocks import Column, aside, table
from trodden.report.section import Findings, Study

_TOP = 12
_SAMPLE, _SAMPLE_OF_A_KIND = 50_000, 5_000


def find(study: Study) -> Findings:
    if study.sessions.lengths.max() < 2:
        raise TooLittleDataError("Each of these visits saw one page, so no pages go together.")
    sample = study.sessions.sample(_SAMPLE if study.whole else _SAMPLE_OF_A_KIND, study.random_state)
    sampled = len(sample) < len(study.sessions)
    # A count from a sample would be read as the whole log's, so there it gives way to a share.
    extent = Column("support", "Share of visits", "share") if sampled else Column("count", "Visits")
    rules, sequences = patterns.rules(sample, top=_TOP), patterns.sequences(sample, top=_TOP)
    blocks = [
        _rules(rules, extent) or aside("No pages are seen together more often than chance would have it."),
        _sequences(sequences, extent) or aside("No route is taken more often than chance would have it."),
    ]
    if sampled:
        blocks.append(aside(f"These are from a random {words.count(len(sample))} of the visits."))
    method = (
        "Association rules and sequential patterns with gaps, by prefix projection. "
        "Variants of a stronger pattern, and patterns that chance explains, are left out."
    )
    tables = {"rules": rules, "sequences": sequences}
    return Findings(
        blocks, {name: each.drop("count") if sampled else each for name, each in tables.items()}, [], method
    )


def _rules(rules: pl.DataFrame, extent: Column) -> Markup:
    return table(
        "Seen in the same visit",
        rules,
        Column("antecedent", "Visits that see", "set"),
        Column("consequent", "Also see", "set"),
        Column("confidence", "How often", "share"),
        Column("lift", "Against all visits", "times"),
        extent,
    )


def _sequences(sequences: pl.DataFrame, extent: Column) -> Markup:
    return table(
        "Well-trodden routes",
        sequences,
        Column("pages", "Route", "path"),
        extent,
        Column("completion", "Of those who start", "share"),
        note="In this order, though other pages may come between.",
    )
