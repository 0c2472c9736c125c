"""The one way into HTML: Jinja templates, which escape every value that is not already `Markup`."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from trodden.report import words

templates = Environment(
    loader=PackageLoader("trodden.report"),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals["words"] = words
templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
templates.filters["percent"] = lambda share: f"{round(share * 100, 2):g}%"


def macro(template: str, name: str, /, **values: object) -> Markup:
    return getattr(templates.get_template(f"{template}.html").module, name)(**values)


def inlined(*paths: str) -> Markup:
    """The package's own styles or scripts, joined."""
    return Markup("\n".join((files("trodden.report") / path).read_text(encoding="utf-8") for path in paths))
