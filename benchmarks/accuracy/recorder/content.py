"""The pages and pictures that every site shows: a home page, an about page and four sections of six articles."""

from pathlib import Path
from typing import NamedTuple

from PIL import Image

SECTIONS = {
    "trails": ["ridge-walk", "river-loop", "old-quarry", "coast-path", "beech-wood", "high-moor"],
    "gear": ["boots", "rain-shells", "stoves", "day-packs", "head-torches", "tents"],
    "skills": ["map-reading", "river-crossings", "first-aid", "weather-signs", "pacing", "night-walks"],
    "huts": ["stone-bothy", "lake-cabin", "pass-refuge", "forest-lodge", "shepherds-hut", "summit-shelter"],
}


class Page(NamedTuple):
    path: str
    title: str
    text: str
    picture: str | None
    links: list[str]
    is_article: bool = False


def pages() -> list[Page]:
    """One article in three has no picture, so a browser with a warm cache asks for nothing but the page."""
    articles = [f"/{section}/{name}" for section, names in SECTIONS.items() for name in names]
    every = [_page("/", articles[::5], has_picture=True), _page("/about", [], has_picture=False)]
    for section, names in SECTIONS.items():
        every.append(_page(f"/{section}", [f"/{section}/{name}" for name in names], has_picture=False))
    for number, path in enumerate(articles):
        related = [articles[(number + step) % len(articles)] for step in (1, 7, 16)]
        every.append(_page(path, related, has_picture=number % 3 != 2)._replace(is_article=True))
    return every


def menu() -> list[str]:
    return ["/", *(f"/{section}" for section in SECTIONS), "/about"]


def write_pictures(root: Path) -> None:
    (root / "pictures").mkdir(parents=True, exist_ok=True)
    for picture in filter(None, (page.picture for page in pages())):
        Image.effect_noise((320, 120), 10 + len(picture)).save(root / picture.lstrip("/"))
    Image.effect_noise((48, 48), 40).save(root / "logo.png")
    Image.effect_noise((16, 16), 40).save(root / "favicon.ico")
    (root / "robots.txt").write_text("User-agent: *\nDisallow:\n")


def _page(path: str, links: list[str], has_picture: bool) -> Page:
    name = path.rpartition("/")[2] or "home"
    title = name.replace("-", " ").capitalize()
    text = " ".join(f"Note {number} on {title.lower()}, from a walk of {number * 7 % 23} km." for number in range(60))
    return Page(path, title, text, f"/pictures/{name}.jpg" if has_picture else None, links)
