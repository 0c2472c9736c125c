"""The files that go on the site. Log text in them stays text, even when they are inlined in a page."""

import json
from collections.abc import Mapping, Sequence
from importlib.resources import files

Targets = Mapping[str, Sequence[str]]
_MARKUP = str.maketrans({each: f"\\u{ord(each):04x}" for each in "<>&'"})


def rules_json(targets: Targets) -> str:
    """For each page's URL, a rule set for its `<script type="speculationrules">`."""
    return _lines({page: {"prefetch": [{"source": "list", "urls": urls}]} for page, urls in targets.items()}) + "\n"


def script(targets: Targets, parameters: Sequence[str]) -> str:
    """The drop-in script: a function, called with the rules."""
    function = files(__package__).joinpath("prefetch.js").read_text("utf-8").rstrip()
    return f"{function}({_json(parameters)}, {_lines(targets)});\n"


def _lines(entries: Mapping[str, object]) -> str:
    """A JSON object with a line for each entry, so that two runs can be compared."""
    return "{" + ",".join(f"\n{_json(key)}:{_json(entries[key])}" for key in sorted(entries)) + "\n}"


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":")).translate(_MARKUP)
