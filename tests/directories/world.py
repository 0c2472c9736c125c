"""A simulated web directory, and a Squid log of people who browse it in planted communities."""

import numpy as np
import polars as pl

BRANCHES = ["Arts", "Business", "Games", "Health", "Science", "Sports", "Home", "News", "Shopping", "Society"]
NOISE = ["ad.doubleclick.net", "www.google-analytics.com", "cdn.site1.example", "fonts.gstatic.com"]
EVERYONES_UNLISTED = "portal.intranet.example"
DESCRIPTION = "Offers reviews, news and a forum, with an archive, a gallery and details of how to get in touch."
LINES_A_SESSION = 12
SESSIONS_A_VISITOR = 5


class World:
    """Community `c` browses mostly under `BRANCHES[c]`, and only it visits the unlisted host `club{c}.example`.

    Every tenth listing is a folder on one shared host. Visitor `v` belongs to community `v % communities`.
    """

    def __init__(self, categories=600, listings=2_000, communities=4):
        random, self.communities = np.random.default_rng(0), communities
        paths = list(BRANCHES)
        for number, draw in enumerate(random.random(categories - len(BRANCHES)), len(BRANCHES)):
            paths.append(f"{paths[int(draw * max(len(BRANCHES), number / 3))]}/Topic_{number}")
        self.paths, ids = pl.Series("category", paths), random.integers(categories, size=listings)
        number = pl.int_range(listings)
        shared = pl.format("www.hosting.example/~user{}/", number)
        address = pl.when(number % 10 == 0).then(shared).otherwise(pl.format("www.site{}.example/", number))
        self.listings = pl.select(url="http://" + address, id=ids, category=self.paths.gather(ids))

    def write_table(self, path):
        self.listings.select("url", "category").write_csv(path)

    def write_curlie(self, folder):
        folder.mkdir()
        plain = {"separator": "\t", "include_header": False, "quote_style": "never"}
        structure = self.paths.to_frame().with_row_index().with_columns(sites=1, about=pl.lit(""))
        structure.write_csv(folder / "rdf-Top-s.tsv", **plain)
        content = self.listings.select("url", title=pl.lit('A "site'), about=pl.lit(DESCRIPTION), id="id")
        content.write_csv(folder / "rdf-Top-c.tsv", **plain)

    def write_rdf(self, path):
        link = pl.format('    <link r:resource="{}"></link>\n', "url")
        about = f"    <d:Title>A site</d:Title>\n    <d:Description>{DESCRIPTION}</d:Description>\n"
        page = pl.format(
            f'  <ExternalPage about="{{}}">\n{about}    <topic>Top/{{}}</topic>\n  </ExternalPage>\n', "url", "category"
        )
        listed = self.listings.select("category", link=link, page=page).group_by("category").agg(pl.all().str.join())
        topics = self.paths.to_frame().join(listed, on="category", how="left", maintain_order="left").fill_null("")
        text = topics.select(pl.format('  <Topic r:id="Top/{}">\n{}  </Topic>\n{}', "category", "link", "page"))
        with path.open("w", encoding="utf-8") as file:
            file.write('<?xml version="1.0" encoding="UTF-8"?>\n<RDF xmlns:r="http://www.w3.org/TR/RDF/" ')
            file.write('xmlns:d="http://purl.org/dc/elements/1.0/" xmlns="http://dmoz.org/rdf/">\n')
            file.writelines(text.to_series())
            file.write("</RDF>\n")

    def write_log(self, path, lines=12_000, loyalty=0.85):
        """`loyalty` is the share of a person's sites that are their community's. Gives each session's community."""
        random = np.random.default_rng(1)
        session, step = np.divmod(np.arange(lines), LINES_A_SESSION)
        visitors = max(1, session[-1] // SESSIONS_A_VISITOR)
        visitor = session % visitors
        community = visitor % self.communities
        chosen = _zipf(random, np.arange(self.listings.height), lines)
        loyal = random.random(lines) < loyalty
        for number, branch in enumerate(BRANCHES[: self.communities]):
            own, theirs = self.listings["category"].str.starts_with(branch).arg_true(), loyal & (community == number)
            chosen[theirs] = _zipf(random, own.to_numpy(), theirs.sum())
        url, draw = self.listings["url"].gather(chosen), random.random(lines)
        for hosts, taken in (
            (pl.Series(NOISE).gather(step % len(NOISE)), draw < 0.2),
            (pl.Series([EVERYONES_UNLISTED]).extend_constant(EVERYONES_UNLISTED, lines - 1), draw > 0.96),
            ("club" + pl.Series(community).cast(pl.String) + ".example", loyal & (draw > 0.98)),
        ):
            url = ("http://" + hosts + "/").zip_with(pl.Series(taken), url)
        start = 1_760_000_000 + (session // visitors) * 86_400 + visitor * 80_000 // visitors
        requests = pl.DataFrame({"time": start + step * 20, "who": visitor, "url": url, "draw": random.random(lines)})
        tunnel = pl.format("TCP_TUNNEL/200 5120 CONNECT {}:443", pl.col("url").str.split("/").list[2])
        view = pl.format("TCP_MISS/200 9000 GET {}page{}.html", "url", (pl.col("draw") * 1000).cast(int) % 20)
        is_tunnel = (pl.col("draw") < 0.7) & ~pl.col("url").str.contains("~")
        who = pl.format("10.{}.{}.{}", pl.col("who") // 65_536, pl.col("who") // 256 % 256, pl.col("who") % 256)
        request = pl.when(is_tunnel).then(tunnel).otherwise(view)
        line = pl.format("{}.000     40 {} {} - HIER_DIRECT/203.0.113.9 text/html", "time", who, request)
        requests.sort("time", maintain_order=True).select(line).write_csv(
            path, include_header=False, quote_style="never"
        )
        return community[::LINES_A_SESSION]


def _zipf(random, items, size):
    weights = 1 / np.arange(1, len(items) + 1) ** 1.1
    return random.choice(random.permutation(items), size, p=weights / weights.sum())
