"""Sitemaps and feeds."""

from pathlib import Path
from xml.etree import ElementTree

from trodden.errors import FileError
from trodden.logs import open_text


def read_xml(path: Path) -> ElementTree.Element:
    with open_text(path) as file:
        text = file.read().lstrip()
    if "<!ENTITY" in text:
        raise FileError(path, "it declares XML entities, and Trodden expands none. Remove the DOCTYPE.")
    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise FileError(path, f"it is cut off or not well-formed XML ({error}). Fetch it again.") from error


def sitemap_urls(path: Path, follows_index: bool = True) -> list[str]:
    """The URLs of an XML or text sitemap. An index's sitemaps are looked for beside it, and never fetched."""
    with open_text(path) as file:
        text = file.read().strip()
    if not text.startswith("<"):
        urls = [
            line for line in map(str.strip, text.splitlines()) if line.lower().startswith(("http://", "https://", "/"))
        ]
    else:
        root = read_xml(path)
        urls = [(each.text or "").strip() for each in root.iterfind("{*}url/{*}loc")]
        for each in root.iterfind("{*}sitemap/{*}loc") if follows_index else ():
            name = (each.text or "").strip().replace("\\", "/").rpartition("/")[2]
            if not (path.parent / name).is_file():
                raise FileError(path, f"it is an index of sitemaps, and {name} is not beside it. Save that there too.")
            urls += sitemap_urls(path.parent / name, follows_index=False)
    if not urls:
        raise FileError(path, "it holds no URLs. Give an XML sitemap, or a URL a line.")
    return urls
