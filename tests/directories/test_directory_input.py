"""Reading directories, and mapping pages to their categories."""

import gzip
import tarfile

import polars as pl
import pytest

from tests.directories.world import World
from trodden import Sessions, TroddenError
from trodden.directories import batches, read_directory
from trodden.directories.mapping import map_pages
from trodden.directories.placement import Placement

LISTED = [("one.example", "/", "Arts/Music"), ("two.example", "/films", "Arts/Films")]
RDF = '<?xml version="1.0"?>{}<RDF xmlns:r="http://www.w3.org/TR/RDF/">{}</RDF>'


def rows(directory):
    return sorted(directory.listings.select("host", "path", "category").rows())


def from_text(tmp_path, text, name="directory.txt", encoding="utf-8"):
    (tmp_path / name).write_text(text, encoding=encoding)
    return read_directory(tmp_path / name)


def test_every_form_of_a_directory_reads_alike(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "PIECE_SIZE", 5_000)
    world = World(categories=100, listings=300)
    world.write_table(tmp_path / "table.csv")
    world.write_rdf(tmp_path / "content.rdf.u8")
    world.write_curlie(tmp_path / "curlie")
    world.listings.write_parquet(tmp_path / "table.parquet")
    (tmp_path / "content.gz").write_bytes(gzip.compress((tmp_path / "content.rdf.u8").read_bytes()))
    with tarfile.open(tmp_path / "curlie.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "curlie", "curlie-rdf")
    expected = rows(read_directory(world.listings))
    assert len(expected) == 300
    credits = {"content.rdf.u8": "DMOZ", "content.gz": "DMOZ", "table.csv": "", "table.parquet": ""}
    for name, credit in (
        credits | dict.fromkeys(["curlie", "curlie.tar.gz", "curlie/rdf-Top-c.tsv"], "Curlie.org")
    ).items():
        directory = read_directory(tmp_path / name)
        assert rows(directory) == expected
        assert (
            (credit in directory.attribution and directory.categories == 100) if credit else not directory.attribution
        )


@pytest.mark.parametrize(
    "text",
    [
        "one.example Arts/Music\ntwo.example/films   Top/Arts/Films\n",
        "# made by us\n\n*.one.example\tArts/Music\r\nhttps://WWW.Two.example:443/films\t/Arts/Films/\r\n",
        "Our sites;\n;\nCategory;Notes;URL\nArts > Music;see x.example;one.example\nArts > Films;;two.example/films\n",
        'domain,category,subcategory\n"one.example",Arts,Music\n two.example/films , Arts ,Films\n,,\n',
        "Arts/Music,one.example\nArts/Films,two.example/films\n",
        'one.example,"One, the site",Arts/Music\ntwo.example/films,Two,Arts/Films\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_tables_as_people_write_them(tmp_path, text, encoding):
    assert rows(from_text(tmp_path, text, encoding=encoding)) == LISTED


def test_a_row_may_have_several_categories(tmp_path):
    directory = from_text(tmp_path, "one.example Arts News/Daily\ntwo.example Arts\n")
    assert rows(directory) == [
        ("one.example", "/", "Arts"),
        ("one.example", "/", "News/Daily"),
        ("two.example", "/", "Arts"),
    ]
    assert directory.categories == 3


def test_rdf_pages_may_name_their_topic_alone(tmp_path):
    page = '<ExternalPage about="http://one.example/"><topic>Top/R_&amp;_B</topic></ExternalPage>'
    assert rows(from_text(tmp_path, RDF.format("", page))) == [("one.example", "/", "R_&_B")]


def test_curlies_ragged_rows(tmp_path):
    (tmp_path / "rdf-Arts-s.tsv").write_text("1\tArts/Music\t1\n2\tArts/Films\nstray\n")
    content = 'http://one.example/\t"One\tabout\tit\t1\nhttp://two.example/films\tTwo\t2\t\r\nbroken\n\n'
    assert rows(from_text(tmp_path, content, "rdf-Arts-c.tsv")) == LISTED


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("d.rdf", RDF.format('<!DOCTYPE RDF [<!ENTITY a "aa">]>', '<Topic r:id="&a;"/>'), "expands none"),
        ("d.rdf", RDF.format("", '<Topic r:id="Top/Arts">')[:-6], "cut off"),
        ("d.rdf", RDF.format("", '<Topic r:id="Top/Arts"/>'), "no site is listed"),
        ("d.txt", "", "no site is listed"),
        ("d.txt", "Dear reader,\nthis is a letter.\n", "no web directory"),
        ("d.txt", "one.example Arts and Crafts\n", "Separate with tabs"),
        ("d.csv", "one.example,One,Arts\ntwo.example,Two,News\n", "Add a header"),
        ("d.csv", 'url,category\none.example,"Arts\ntwo.example,News\n', "quote"),
        ("rdf-Arts-c.tsv", "http://one.example/\tOne\tabout\t1\n", "needs both"),
        ("d.tar.gz", "not an archive", "archive"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, name, text, cause):
    with pytest.raises(TroddenError, match=cause):
        from_text(tmp_path, text, name)


DIRECTORY = {
    "shop.example": "Shop",
    "http://www.shop.example/books/index.html": "Books",
    "shop.example/books/caf%C3%A9/": "Cafe",
    "shop.example/item.php?id=7": "Seven",
    "shop.example/watch?v=abc": "One video",
    "help.shop.example": "Help",
    "static.listed.example": "Listed",
    "co.uk": "Suffix",
    "bbc.co.uk": "BBC",
    "github.io": "Hosting",
    "doubleclick.net": "Advertising",
    "113.9": "Not a domain",
    "bücher.example": "German",
}


@pytest.mark.parametrize(
    ("page", "category"),
    [
        ("shop.example/", "Shop"),
        ("shop.example/books", "Books"),
        ("shop.example/books/new/1?id=2", "Books"),
        ("shop.example/books/café/menu", "Cafe"),
        ("shop.example/bookshelf", "Shop"),
        ("shop.example/item.php?id=7", "Seven"),
        ("shop.example/item.php?id=70", "Shop"),
        ("shop.example/watch", "Shop"),
        ("a.b.help.shop.example/books", "Help"),
        ("mail.shop.example/books", "Shop"),
        ("myshop.example/", None),
        ("news.bbc.co.uk/", "BBC"),
        ("other.co.uk/", None),
        ("www2.someone.github.io/", None),
        ("github.io/", "Hosting"),
        ("203.0.113.9/", None),
        ("xn--bcher-kva.example/", "German"),
        ("static.listed.example/", "Listed"),
        ("ads.shop.example/", "noise"),
        ("doubleclick.net/", "noise"),
        ("d1.cloudfront.net/", "noise"),
        ("ad.nl/", None),
        ("/books/1", "Books"),
    ],
)
def test_a_page_takes_its_longest_prefix_then_its_host_then_a_parent_domain(page, category):
    directory = read_directory(pl.DataFrame({"url": list(DIRECTORY), "category": list(DIRECTORY.values())}))
    found = map_pages(pl.Series([page]), directory, own_host="shop.example").row(0, named=True)
    assert found["noise"] == (category == "noise")
    assert found["categories"] == (None if category in (None, "noise") else [category])


def test_a_site_can_be_given_categories_by_bare_paths():
    directory = read_directory(pl.DataFrame({"page": ["/", "/blog"], "section": ["Other", "Writing"]}))
    assert map_pages(pl.Series(["/blog/1", "/about"]), directory)["categories"].to_list() == [["Writing"], ["Other"]]


def test_a_category_is_inferred_only_from_clear_evidence():
    categories = {"jazz": "Music/Jazz", "rock": "Music/Rock", "golf": "Sports", "chess": "Games", "news": "News"}
    listings = pl.DataFrame({"url": [f"{name}.example" for name in categories], "category": list(categories.values())})
    company = {
        "sure": [["jazz"]] * 8,
        "broad": [["jazz", "rock"]] * 8,
        "torn": [["golf", "chess"]] * 8,
        "rare": [["golf"]] * 3,
        "anywhere": [["news"]] * 30 + [["golf"], ["jazz"]],
        "habit": [["chess"]] * 8,
        "news": [["news"]] * 200,
    }
    lists = [[f"{name}.example/" for name in (host, *met)] for host, all_met in company.items() for met in all_met]
    one_person = (pl.col("page") == "habit.example/").any().over("session")
    views = Sessions.from_lists(lists).views.with_columns(visitor=pl.when(one_person).then(0).otherwise("visitor"))
    inferred = Placement.of(Sessions(views), read_directory(listings)).infer()
    assert inferred.rows() == [("broad.example", "Music", 8, 1.0), ("sure.example", "Music/Jazz", 8, 1.0)]
