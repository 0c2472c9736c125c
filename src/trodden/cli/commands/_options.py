"""Kinds of option that several commands have."""

from typing import Annotated, Any

import typer

from trodden.errors import TroddenError


def count_option(text: str, least: int = 1) -> Any:
    return typer.Option(metavar="N", min=least, help=text)


def share_option(text: str) -> Any:
    return typer.Option(metavar="SHARE", parser=_share, help=text)


def _share(given: str | float) -> float:
    from trodden.quantities import parse_share

    try:
        return parse_share(given)
    except TroddenError as error:
        raise typer.BadParameter(str(error)) from None


Top = Annotated[int, count_option("How many rows to print.")]
Window = Annotated[
    str | None, typer.Option(metavar="N|PERIOD", help="Use only the latest visits: a number, or a time such as 14d.")
]
