"""Rules and sequences."""

from trodden.patterns import mining
from trodden.report import words
from trodden.report.blocks import Column, Findings, Table, Text
from trodden.report.study import Study

_TOP = 12
_SAMPLE = 20_000


def find(study: Study) -> Findings:
    if not study.by_length[1:].any():
        return Findings([])
    sample = study.visits.sample(_SAMPLE, study.site.random_state)
    sampled = len(sample) < len(study.visits)
    # A count from a sample would be read as the whole log's, so there it gives way to a share.
    extent = Column("support", "Share of visits", "share") if sampled else Column("count", "Visits")
    rules = Table(
        "rules",
        "Seen in the same visit",
        mining.rules(sample, top=_TOP, warn=False),
        (
            Column("antecedent", "Visits that see", "set"),
            Column("consequent", "Also see", "set"),
            Column("confidence", "How often", "share"),
            Column("lift", "Against all visits", "times"),
            extent,
        ),
        command=study.command("rules", "--top", str(_TOP)),
        empty="No pages are seen together more often than chance would have it.",
    )
    sequences = Table(
        "sequences",
        "Well-trodden routes",
        mining.sequences(sample, top=_TOP, warn=False),
        (Column("pages", "Route", "path"), extent, Column("completion", "Of those who start", "share")),
        "In this order, though other pages may come between.",
        command=study.command("sequences", "--top", str(_TOP)),
        empty="No route is taken more often than chance would have it.",
    )
    said = Text(f"These are from a random {words.count(len(sample))} of the visits." if sampled else "")
    method = (
        "Association rules and sequential patterns with gaps, by prefix projection. "
        "Variants of a stronger pattern, and patterns that chance explains, are left out."
    )
    files = {each.id: each.frame.drop("count") if sampled else each.frame for each in (rules, sequences)}
    return Findings([sequences, rules, said], files, method=method)
