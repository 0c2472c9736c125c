"""The one way into HTML: Jinja templates, which escape every value that is not already `Markup`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Literal

import jinja2
from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup

from trodden.report import words
from trodden.report.blocks import Action, Block, Group, is_shown, tables_in
from trodden.report.drawing import charts, flow, tables, trees
from trodden.report.question import Question
from trodden.version import __version__


class _CompiledTemplates(FileSystemBytecodeCache):
    """Kept beside this module's own bytecode, where that folder can be written. Compiling takes 0.1 s."""

    def __init__(self) -> None:
        super().__init__(str(Path(__file__).with_name("__pycache__")), f"%s-{__version__}-{jinja2.__version__}.jinja")

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


templates = Environment(
    loader=PackageLoader("trodden.report"),
    bytecode_cache=_CompiledTemplates(),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals |= {"words": words, "charts": charts, "flows": flow, "tables": tables, "trees": trees}
templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
templates.filters["percent"] = lambda share: f"{round(share * 100, 2):g}%"


@dataclass(frozen=True)
class Canvas:
    """Where blocks are drawn. Only the live page has links that ask again, and only a file has rows folded away."""

    medium: Literal["live", "file", "still"]
    question: Question = field(default_factory=Question)
    actions: Sequence[Action] = ()

    @property
    def live(self) -> bool:
        return self.medium == "live"

    def draw(self, *blocks: Block) -> Markup:
        macros = templates.get_template("blocks.html").module
        return Markup().join(getattr(macros, type(each).__name__)(each, self) for each in blocks if is_shown(each))

    def unfolds(self, group: Group) -> bool:
        """Whether the reader is searching or sorting a table in it."""
        in_use = {name.partition(".")[2] for name in self.question.tables}
        return any(table.id in in_use for table in tables_in(group.blocks))

    def screen_link(self, screen: str) -> str:
        return self.question.to_screen(screen) if self.live else f"#{screen}"

    def action_link(self, action: Action) -> str:
        """Advice is about the whole site, and a filter could hide its row."""
        anchor = f"#{tables.anchor(action.table, action.row)}"
        return Question(action.section, goal=self.question.goal).link() + anchor if self.live else anchor


@cache
def inlined(*paths: str) -> Markup:
    """The package's own styles or scripts, joined."""
    return Markup("\n".join((files("trodden.report") / path).read_text(encoding="utf-8") for path in paths))
