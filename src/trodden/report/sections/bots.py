"""What bots take, and what they cost."""

import polars as pl

from trodden.errors import TooLittleDataError
from trodden.report.blocks import Column, Findings, Table
from trodden.report.study import Study


def find(study: Study) -> Findings:
    if study.dated.bots.is_empty():
        raise TooLittleDataError("There are no requests by bots.")
    rows = study.dated.bots.group_by("bot").agg(pl.sum("requests", "bytes")).sort("requests", "bot", descending=True)
    columns = Column("bot", "Bot", "text"), Column("requests", "Requests"), Column("bytes", "Sent", "size")
    return Findings([Table("bots", "Bots", rows, columns, bar="requests")], {"bots": rows})


def advise(study: Study) -> Findings:
    return Findings([])
