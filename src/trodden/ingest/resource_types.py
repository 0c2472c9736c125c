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
_FEED_FILE = r"/(?:feed|rss|atom|index)\.xml$"
_BY_QUERY = {
    "speculative": r"(?:^|&)_rsc=",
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
_PROBE = r"^/\.(?:env|git/|aws/|ssh/)|th1s_1s_a_4o4"
_PROBE_IF_REFUSED = (
    r"/\.(?:env|git|svn|hg|aws|ssh|docker|htaccess|htpasswd|ds_store|vscode)"
    r"|/(?:wp-login|wp-config|xmlrpc|phpinfo|eval-stdin|setup-config|adminer|timthumb)\.php|/wlwmanifest\.xml"
    r"|/wp-admin/?$|/phpmyadmin|^/(?:pma|myadmin|administrator|actuator|boaform|hnap1|server-status|manager/html)\b"
    r"|/wp-content/(?:plugins|themes)/[^/]+/readme\.txt$|^/changelog\.txt$|/etc/passwd|/cgi-bin/(?:luci|php)"
    r"|^/(?:backup|dump|db|database|www|site)\.(?:sql|zip|tar|tgz)"
)


def _first_match(text: pl.Expr, patterns: dict[str, str]) -> pl.Expr:
    return pl.coalesce(pl.when(text.str.contains(each)).then(pl.lit(kind, KIND)) for kind, each in patterns.items())


def kinds_of_urls(parts: pl.DataFrame) -> pl.DataFrame:
    """From `path` and `query`, give the `kind`, and whether scanners are known to try this path."""
    path, query = pl.col("path"), pl.col("query")
    by_path = _first_match(path, {"feed": _FEED_FILE}).fill_null(_first_match(path, _BY_PATH))
    from_script = path.str.contains(_SCRIPT) & query.str.replace_all(_NAMES_NO_ASSET, "").str.contains(_ENDS_IN_ASSET)
    kind = pl.coalesce(by_path, _first_match(query, _BY_QUERY), pl.when(from_script).then(pl.lit("asset", KIND)))
    lowered = parts.select(path.str.to_lowercase(), query.str.to_lowercase())
    return lowered.select(
        kind=kind.fill_null(pl.lit("page", KIND)),
        probe=path.str.contains(_PROBE).fill_null(False),
        probe_if_refused=path.str.contains(_PROBE_IF_REFUSED).fill_null(False),
    )


def kind_of_content(content_type: pl.Expr) -> pl.Expr:
    return _first_match(content_type.str.to_lowercase(), _BY_CONTENT_TYPE)
