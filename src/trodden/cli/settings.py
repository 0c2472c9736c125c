"""`trodden.toml`: the options that a site always needs."""

from pathlib import Path
from typing import Any

from trodden.errors import FileError

SETTINGS = Path("trodden.toml")
_ERASES = "forget"
"""A `since` that is meant for reports must not choose what this command erases."""


def defaults_in(path: Path, commands: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each command's defaults. A key at the top is for every command that has it, and a table is for one command."""
    import tomllib

    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise FileError(path, f"cannot be read: {error}") from error
    options = {name: _options_of(command) for name, command in commands.items()}
    defaults: dict[str, dict[str, Any]] = {name: {} for name in commands}
    if isinstance(goals := settings.get("goals"), dict):
        del settings["goals"]
        settings["goal"] = [f"{name}={goal}" for name, goal in goals.items()]
    for key, value in settings.items():
        for name, own_key, own_value in (
            [(key, *each) for each in value.items()] if isinstance(value, dict) else [(None, key, value)]
        ):
            flag = "--" + own_key.lower().replace("_", "-")
            takers = [each for each in commands if name in (None, each) and flag in options[each]]
            if not takers:
                raise FileError(path, f"{f'`trodden {name}`' if name else 'Trodden'} has no option {flag}.")
            for taker in (each for each in takers if name or each != _ERASES or flag == "--timezone"):
                option = options[taker][flag]
                defaults[taker][option.name] = _as_typed(own_value, option.multiple)
    return defaults


def _options_of(command: Any) -> dict[str, Any]:
    return {flag: option for option in command.params for flag in option.opts}


def _as_typed(value: Any, is_repeatable: bool) -> Any:
    if is_repeatable:
        return [str(each) for each in (value if isinstance(value, list) else [value])]
    if isinstance(value, list) and value:  # a command that takes one goal takes the first
        value = value[0]
    return value if isinstance(value, bool) else str(value)
