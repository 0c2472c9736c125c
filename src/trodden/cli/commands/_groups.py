"""The options that choose two groups of visits to compare."""

from typing import Annotated

import typer

First = Annotated[
    list[str] | None,
    typer.Option(metavar="DIM=VALUE", help="One group to compare, written as for --where. Alone, it meets the rest."),
]
Second = Annotated[list[str] | None, typer.Option(metavar="DIM=VALUE", help="The other group. Both are repeatable.")]
