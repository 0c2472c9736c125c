import polars as pl
import pytest

from trodden import Segments, Sessions
from trodden.errors import TroddenError
from trodden.segments import read_titles
from trodden.segments.words import is_dated, page_titles, page_words, spelled_out


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("/2015/03/how-to-pitch-tents.html", ["pitch", "tent"]),
        ("shop.example.com/ProductList.aspx?category=Rain_Coats", ["product", "list", "rain", "coat"]),
        ("/orders/:id/repair%20kit", ["order", "repair", "kit"]),
        ("/как-выбрать-палатку", ["выбрать", "палатку"]),
        ("/خرید-گوشی", ["خرید", "گوشی"]),
        ("/हिंदी-समाचार", ["हिंदी", "समाचार"]),
        ("/東京のラーメン天気予報", ["東京", "ラーメン", "天気", "気予", "予報"]),
        ("/17/page/2", []),
    ],
)
def test_words_in_any_script(page, words):
    assert page_words(pl.Series([page]))["word"].to_list() == words


def test_dates_and_page_numbers_are_known():
    dated = ["/2015", "/blog/2015/03", "/2015/03/19", "/news/2015-03", "/2015/mar", "/page/2", "/?m=201503"]
    assert is_dated(pl.Series(dated)).all()
    assert not is_dated(pl.Series(["/2015/03/19/spark", "/sts-71", "/product/1042", "/best-of-2015"])).any()


def test_a_word_is_spelled_as_its_pages_spell_it():
    assert spelled_out("data", ["Big Data at home", "big-data-tools", "why Big Data"]) == "Big Data"
    assert spelled_out("tent", ["red-tents", "tents-for-two"]) == "tents"
    assert spelled_out("天気", ["東京の天気予報", "大阪の天気予報"]) == "天気予報"


def test_the_sites_name_is_no_part_of_a_title():
    titles = ["Tents | Acme", "Boots - Acme", "Acme | Maps", "Acme"]
    sessions = Sessions(pl.DataFrame({"session": range(4), "page": ["/1", "/2", "/3", "/4"], "title": titles}))
    assert page_titles(sessions).to_list() == ["Tents", "Boots", "Maps", None]


SITE = Sessions.from_lists([["/", "/café", "/docs/a.html", "/?p=5"]])
FILES = {
    "titles.csv": "\ufeffAddress;Status;Title 1\r\n"
    "https://www.example.com/caf%C3%A9/;200;Café & bar\r\n/docs/a;200;Guide",
    "feed.xml": "<rss><channel><title>Acme</title><link>https://example.com/</link><item><title>Café &amp; bar</title>"
    "<link>https://example.com/café/</link></item><item><title>Guide</title><link>/docs/a.html</link></item>"
    "</channel></rss>",
    "atom.xml": '<?xml version="1.0" encoding="utf-8"?><feed xmlns="http://www.w3.org/2005/Atom"><entry><title>Guide'
    '</title><link rel="edit" href="/"/><link href="/docs/a"/></entry><entry><title>Café &amp; bar</title>'
    '<link href="/café"/></entry></feed>',
    "sitemap.xml": '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:n="urn:news"><url><loc>\n'
    "https://example.com/café</loc><n:news><n:title>Café &amp; bar</n:title></n:news></url><url><loc>/docs/a</loc>"
    "<n:news><n:title>Guide</n:title></n:news></url><url><loc>https://example.com/</loc></url></urlset>",
    "sitemap.html": '<!DOCTYPE html><a href="/café/"><b>Café</b> &amp; bar</a><a class=x href=/docs/a.html>Guide</a>',
}
TITLES = [("/café", "Café & bar"), ("/docs/a.html", "Guide")]


@pytest.mark.parametrize("name", FILES)
def test_titles_from_a_file(tmp_path, name):
    (tmp_path / name).write_text(FILES[name], encoding="utf-8")
    assert read_titles(tmp_path / name, SITE).rows() == TITLES


def test_titles_from_a_built_site(tmp_path):
    for path, content in {
        "café/index.html": '<meta charset="iso-8859-1"><TITLE>Café &amp;\n bar</TITLE>'.encode("latin-1"),
        "docs/a.html": b"<title>Guide</title><svg><title>Icon</title></svg>",
    }.items():
        (tmp_path / path).parent.mkdir()
        (tmp_path / path).write_bytes(content)
    assert read_titles(tmp_path, SITE).rows() == TITLES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<urlset><url><loc>https://example.com/</loc></url></urlset>", "holds no titles"),
        ("<urlset><url>", "well-formed"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a/>', "entities"),
        ("a,b\n1,2\n", "url and title"),
        ("url,title\n/elsewhere,Other\n", "None of the 1 titles"),
    ],
)
def test_titles_that_cannot_serve_are_refused(tmp_path, text, cause):
    (tmp_path / "titles").write_text(text)
    with pytest.raises(TroddenError, match=cause):
        read_titles(tmp_path / "titles", SITE)


def test_titles_make_topics_of_numbered_pages_and_stay_with_the_model(tmp_path):
    titles = {f"/p/{n}": f"{['MongoDB', 'Tents', 'Boots'][n % 3]} {n} | Acme" for n in range(12)}
    sessions = Sessions.from_lists([[page] for page in titles] * 20)
    assert Segments().fit(sessions).n_clusters_ == 1
    model = Segments().fit(sessions, titles=titles)
    model.save(tmp_path / "model.npz")
    loaded, later = Segments.load(tmp_path / "model.npz"), Sessions.from_lists([["/p/0"], ["/p/99"]])
    assert sorted(model.names_) == ["Boots", "MongoDB", "Tents"]
    assert loaded.segment_names(later).to_list() == ["MongoDB", "Unplaced"]
    assert loaded.segment_names(later, {"/p/99": "Tents for two"}).to_list() == ["MongoDB", "Tents"]
