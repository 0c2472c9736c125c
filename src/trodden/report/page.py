"""Whole HTML pages."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from trodden.report import words
from trodden.report.drawing.templating import Canvas, inlined, templates
from trodden.report.screens import SCREENS, Screen
from trodden.report.study import Study
from trodden.sessions import Account
from trodden.version import __version__

BLOCK_STYLES = ("styles/blocks.css", "styles/tables.css", "styles/charts.css")
_SCRIPTS = {
    "live": ("scripts/page.js", "scripts/live.js"),
    "file": ("scripts/page.js", "scripts/file.js", "scripts/explorer.js"),
    "still": (),
}
_FEW_VISITS = 100


def render(template: str, canvas: Canvas, title: str, **values: Any) -> str:
    script = inlined(*_SCRIPTS[canvas.medium])
    policy = "default-src 'none'; base-uri 'none'; img-src data:; style-src 'unsafe-inline'"
    if script:
        policy += f"; script-src 'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
    policy += "; connect-src 'self'; form-action 'self'" if canvas.live else ""
    styles = inlined(*BLOCK_STYLES, "styles/page.css")
    shared = {"canvas": canvas, "title": title, "script": script, "policy": policy, "styles": styles}
    return templates.get_template(template).render(shared, version=__version__, **values)


def dashboard(canvas: Canvas, title: str, drawn: Mapping[Screen, Sequence[Markup]], **values: Any) -> str:
    return render("dashboard.html", canvas, title, screens=SCREENS, drawn=drawn, **values)


def usual_title(account: Account) -> str:
    if account.forward_proxy:
        return "Visits through the proxy"
    if len(account.sites) > 1:
        return f"{account.sites[0]} and other sites"
    return account.sites[0] if account.sites else "Visits to the site"


def period_of(study: Study) -> str:
    return words.span(*study.window) if study.window else words.extent(*study.period) if study.period else ""


def warnings_of(study: Study) -> list[str]:
    """What changes the meaning of the numbers."""
    visits, warnings = study.size, list(study.sessions.account.warnings)
    if study.window and len(study.sessions) and not visits and not study.site.count_in(study.window):
        warnings.append(f"No visit began in {period_of(study)}.")
    if 0 < visits < _FEW_VISITS and not (study.site.live and study.question.narrows):
        warnings.append(f"With only {words.counted(visits, 'visit')}, the shares and rankings are rough.")
    return warnings
