"""What a request asks for, judged from its URL and headers."""

import polars as pl

from trodden.store.schema import KIND

_ASSET_SUFFIXES = (
    *("css", "js", "mjs", "cjs", "map", "wasm", "swf", "class", "htc", "axd"),
    *("png", "jpg", "jpeg", "jfif", "gif", "webp", "avif", "svg", "svgz", "bmp", "tif", "tiff", "xbm", "heic", "jxl"),
    *("apng", "cur", "woff", "woff2", "ttf", "otf", "eot"),
    *("mp3", "wav", "ogg", "oga", "opus", "flac", "aac", "m4a", "au", "aif", "aiff", "mid", "wma"),
    *("mp4", "m4v", "m4s", "webm", "ogv", "mov", "avi", "mkv", "mpg", "mpeg", "flv", "wmv", "m3u8", "mpd", "ts", "vtt"),
)
_ASSET = f"(?:{'|'.join(_ASSET_SUFFIXES)})"
_BY_PATH = {
    "robots_txt": r"^/robots\.txt$",
    "icon": r"\.(?:ico|webmanifest)$|/(?:apple-touch-icon|favicon|android-chrome-|mstile-)[^/]*\.(?:png|svg|gif|jpg)$",
    "asset": rf"\.{_ASSET}$|^/_next/image|/load\.php$|/load-(?:scripts|styles)\.php$",
    "background": (
        r"\.(?:json|xml|xml\.gz|xsl)$|^/(?:api|graphql|\.well-known|cdn-cgi|socket\.io|_next/data)(?:/|$)"
        r"|/wp-json(?:/|$)|/(?:admin-ajax|wp-cron|xmlrpc)\.php|^/(?:api\.php|(?:app-)?ads\.txt)$"
    ),
    "feed": r"/(?:feed|rss2?|atom)(?:/(?:atom|rss2?|rdf))?/?$|\.(?:rss|atom)$|/(?:feed|rss|atom)\.(?:php|aspx?)$",
    "admin": r"/wp-admin(?:/|$)|/wp-login\.php|^/(?:admin|administrator|phpmyadmin)(?:/|$|\.php)",
}
KNOWN_ADMIN = r"(?i)/wp-admin(?:/|$)|/wp-login\.php|^/(?:administrator|phpmyadmin)(?:/|$)"
IS_LOGIN = r"(?i)/(?:wp-login|xmlrpc)\.php$|/(?:log|sign)[_-]?in(?:\.\w+)?$|^/administrator(?:/index\.php)?$"
IS_DOCUMENT = (
    r"(?i)\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|txt|csv|epub|ics|zip|t?gz|bz2|xz|7z|rar|exe|msi|dmg|iso|apk)$"
)
LOADS_FILES = r"(?i)\.css$|[/.-](?:sw|service-?worker)\.js$"
"""A referrer that is no page: whatever names it was fetched for a style sheet, or for an offline cache."""
_DATA_OF_A_PAGE = {
    r"^(.*)/(?:__data|_payload|q-data)\.json$": "$1/",  # SvelteKit, Nuxt, Qwik
    r"^/(?:_next/data/[^/]+|page-data)/index(?:/page-data)?\.json$": "/",
    r"^/_next/data/[^/]+(/.*)\.json$": "$1",
    r"^/page-data(/.*)/page-data\.json$": "$1",  # Gatsby
}
_FEED_FILE = r"/(?:feed|rss|atom|index)\.xml$"
_BY_QUERY = {
    "speculative": r"(?:^|&)_(?:rsc|data)=",
    "background": r"(?:^|&)(?:relatedposts|wc-ajax|rest_route|doing_wp_cron|xml_sitemap)(?:=|&|$)",
    "feed": r"(?:^|&)(?:feed=|format=feed)",
    "asset": rf"(?:^|&)(?:name|file|filename|src|img|image|css|js)=[^&]*\.{_ASSET}(?:&|$)",
}
_SCRIPT = r"\.(?:php|aspx?|ashx|jsp|cgi|pl|cfm)$"
_ENDS_IN_ASSET = rf"\.{_ASSET}(?:&|$)"
_NAMES_NO_ASSET = r"(?:^|&)(?:utm_\w+|title|page|id|ref|from|q|s|search|query|redirect\w*|return\w*)=[^&]*"
_BY_CONTENT_TYPE = {
    "asset": r"^(?:image/|audio/|video/|font/|text/css|[^;]*(?:javascript|font|wasm))",
    "feed": r"^[^;]*(?:rss|atom)\+xml",
    "background": r"^[^;]*(?:json|/xml|protobuf|event-stream|ocsp|pkix)",
}
# A site that answers every path with 200 refuses nothing, so the plainest probes count whatever their status.
PLAIN_PROBE = r"^/\.(?:env|git/|aws/|ssh/)|th1s_1s_a_4o4"
_PROBE_IF_REFUSED = (
    r"/\.(?:env|git|svn|hg|aws|ssh|docker|htaccess|htpasswd|ds_store|vscode)"
    r"|/(?:wp-login|wp-config|xmlrpc|phpinfo|eval-stdin|setup-config|adminer|timthumb)\.php|/wlwmanifest\.xml"
    r"|/wp-admin/?$|/phpmyadmin|^/(?:pma|myadmin|administrator|actuator|boaform|hnap1|server-status|manager/html)\b"
    r"|/wp-content/(?:plugins|themes)/[^/]+/readme\.txt$|^/changelog\.txt$|/etc/passwd|/cgi-bin/(?:luci|php)"
    r"|^/(?:backup|dump|db|database|www|site)\.(?:sql|zip|tar|tgz)"
)
_MAY_BE_NO_PAGE = "(?i)" + "|".join([*_BY_PATH.values(), _FEED_FILE, PLAIN_PROBE, _PROBE_IF_REFUSED])


def _first_match(text: pl.Expr, patterns: dict[str, str]) -> pl.Expr:
    return pl.coalesce(pl.when(text.str.contains(each)).then(pl.lit(kind, KIND)) for kind, each in patterns.items())


def with_data_calls_as_pages(parts: pl.DataFrame) -> pl.DataFrame:
    """Give a framework's call for a page's data the `path` of that page, and mark it `is_data`."""
    path = pl.col("path")
    places = parts["path"].str.ends_with(".json").arg_true()
    places = places.filter(parts["path"][places].str.contains("|".join(_DATA_OF_A_PAGE)))
    for pattern, page in _DATA_OF_A_PAGE.items():
        path = path.str.replace(pattern, page)
    # A static export of Next.js keeps a page's data in a text file beside it.
    pages = parts["path"].clone().scatter(places, parts[places].select(path).to_series())
    exported = parts.select(
        (pl.col("path").str.ends_with(".txt") & pl.col("query").str.contains("_rsc=", literal=True)).arg_true()
    ).to_series()
    pages = pages.scatter(exported, pages[exported].str.replace(r"(?:index|__next\.[^/]*)?\.txt$", ""))
    return parts.with_columns(path=pages, is_data=pl.repeat(False, len(pages), eager=True).scatter(places, True))


def kinds_in_a_table(parts: pl.DataFrame) -> pl.DataFrame:
    """A tracker reports pages, whatever they are called. Only a file's suffix shows that it is none."""
    kind = _first_match(pl.col("path").str.to_lowercase(), {name: _BY_PATH[name] for name in ("icon", "asset")})
    return parts.select(kind=kind.fill_null(pl.lit("page", KIND))).with_columns(probe=False, probe_if_refused=False)


def names_a_page(names: pl.Series) -> pl.Series:
    """The kind that each page name suggests."""
    return kinds_of_urls(names.str.splitn("?", 2).struct.rename_fields(["path", "query"]).struct.unnest())["kind"]


def kinds_of_urls(parts: pl.DataFrame) -> pl.DataFrame:
    """From `path` and `query`, give the `kind`, and whether scanners are known to try this path."""
    places = (parts["path"].str.contains(_MAY_BE_NO_PAGE) | parts["query"].is_not_null()).arg_true()
    no = pl.repeat(False, parts.height)
    pages = pl.select(kind=pl.repeat("page", parts.height, dtype=KIND), probe=no, probe_if_refused=no)
    return pl.DataFrame([pages[each.name].scatter(places, each) for each in _kinds(parts[places])])


def _kinds(parts: pl.DataFrame) -> pl.DataFrame:
    path, query = pl.col("path"), pl.col("query")
    by_path = _first_match(path, {"feed": _FEED_FILE}).fill_null(_first_match(path, _BY_PATH))
    from_script = path.str.contains(_SCRIPT) & query.str.replace_all(_NAMES_NO_ASSET, "").str.contains(_ENDS_IN_ASSET)
    kind = pl.coalesce(by_path, _first_match(query, _BY_QUERY), pl.when(from_script).then(pl.lit("asset", KIND)))
    lowered = parts.select(path.str.to_lowercase(), query.str.to_lowercase())
    return lowered.select(
        kind=kind.fill_null(pl.lit("page", KIND)),
        probe=path.str.contains(PLAIN_PROBE).fill_null(False),
        probe_if_refused=path.str.contains(_PROBE_IF_REFUSED).fill_null(False),
    )


def kind_of_content(content_type: pl.Expr) -> pl.Expr:
    return _first_match(content_type.str.to_lowercase(), _BY_CONTENT_TYPE)
