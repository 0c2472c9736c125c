"""Small Combined logs, written by hand."""

from datetime import UTC, datetime, timedelta

START = datetime(2025, 3, 10, 12, tzinfo=UTC)
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
SITE = "https://example.org"


def line(seconds, target, client="192.0.2.1", status=200, referrer="-", agent=BROWSER, method="GET", size=100, tail=""):
    time = (START + timedelta(seconds=seconds)).strftime("%d/%b/%Y:%H:%M:%S %z")
    return f'{client} - - [{time}] "{method} {target} HTTP/1.1" {status} {size} "{referrer}" "{agent}"{tail}\n'


def walk(pages, client="192.0.2.1", start=0, step=30, assets=False, **fields):
    """A visitor who follows links from page to page, and loads a style sheet with each if `assets`."""
    lines, referrer = [], fields.pop("referrer", "-")
    for number, page in enumerate(pages):
        lines.append(line(start + number * step, page, client, referrer=referrer, **fields))
        referrer = SITE + page
        if assets:
            lines.append(line(start + number * step + 1, "/site.css", client, referrer=referrer, **fields))
    return lines


def crowd(size=6, **fields):
    """People enough to calibrate the asset rule."""
    return [each for n in range(size) for each in walk(["/", "/a", "/b"], f"198.51.100.{n + 1}", n, **fields)]
