"""Write the commands' part of `reference.md` from the program's own help: `make reference`."""

from pathlib import Path

import typer
from typer.testing import CliRunner

from trodden.cli import app

PAGE = Path(__file__).with_name("reference.md")
START, END = "<!-- written by write_reference.py -->\n", "<!-- end -->\n"
FIRST_READING_OPTION = "  --format "


def help_of(command: str) -> str:
    text = CliRunner().invoke(app, [command, "--help"], prog_name="trodden", terminal_width=116).output
    return text.partition("  -h, --help")[0]


def commands_part() -> str:
    reading = "".join(help_of("sessions").partition(FIRST_READING_OPTION)[1:])
    text = f"## Reading options\n\nEvery command that takes INPUT has these.\n\n```text\n{reading}```\n\n## Commands\n"
    for name in typer.main.get_command(app).commands:
        own = help_of(name) if name == "add" else help_of(name).partition(FIRST_READING_OPTION)[0]
        text += f"\n### {name}\n\n```text\n{own}```\n"
    return text


if __name__ == "__main__":
    before, _, rest = PAGE.read_text(encoding="utf-8").partition(START)
    PAGE.write_text(before + START + commands_part() + END + rest.partition(END)[2], encoding="utf-8")
