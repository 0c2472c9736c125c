import re

import pytest

import trodden
from tests.lines import SITE, walk

TOPICS = {"shop": ("tents", "boots", "maps"), "help": ("returns", "delivery", "sizes")}


@pytest.mark.parametrize("site", ["", "http://www.example.org:8080"])
def test_the_directories_page_links_to_the_site_as_it_is_and_opens_in_plain_words(site, read_lines, tmp_path):
    lines = []
    for number in range(300):
        topic = list(TOPICS)[number % 2]
        pages = [f"/{topic}/{TOPICS[topic][(number + step) % 3]}" for step in range(2)]
        lines += walk(pages, f"10.{number % 200}.{number // 200}.1", number * 611, step=20 + number % 40, assets=True)
    lines = [each.replace(SITE, site) if site else each.rsplit(' "', 2)[0] + "\n" for each in lines]
    model = trodden.Directories(method="opdm").fit(read_lines(lines))
    page = model.write(tmp_path / "out").read_text("utf-8")
    assert f'href="{site}/shop/tents"' in page
    opening = page.partition("<h1>")[2].partition("How well they serve")[0]
    assert not re.search("opdm|net gain", opening, re.IGNORECASE)
    assert "<script" not in page
