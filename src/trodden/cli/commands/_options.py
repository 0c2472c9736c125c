"""Kinds of option that several commands have."""

from typing import Annotated, Any

import typer


def count_option(text: str, least: int = 1) -> Any:
    return typer.Option(metavar="N", min=least, help=text)


def share_option(text: str) -> Any:
    return typer.Option(metavar="SHARE", parser=_share, help=text)


def _share(given: str | float) -> float:
    text = str(given).strip()
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a share, such as 5% or 0.05.") from None


Top = Annotated[int, count_option("How many rows to print.")]
Window = Annotated[
    str | None, typer.Option(metavar="N|PERIOD", help="Use only the latest visits: a number, or a time such as 14d.")
]
