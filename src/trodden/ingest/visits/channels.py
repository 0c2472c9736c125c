"""Where a visit came from: its source, with a site's variants folded into one, and its channel."""

from typing import NamedTuple

import polars as pl

from trodden.ingest.lines.page_names import ADDRESS_AS_HOST


class KnownSource(NamedTuple):
    name: str
    channel: str
    hosts: str
    """A pattern for the whole of a referring host, an Android app's id or a `utm_source`."""


_COUNTRY = r"\.(?:(?:com?|org|net)\.)?[a-z]{2,3}"
_UNDER = r"(?:[^.]+\.)*"

# The first row that fits is taken, so a product such as Gmail comes before its maker's search engine.
KNOWN_SOURCES = (
    KnownSource("chatgpt.com", "ai", rf"{_UNDER}chatgpt\.com|chat\.openai\.com|com\.openai\.chatgpt|chatgpt|openai"),
    KnownSource("gemini.google.com", "ai", r"(?:gemini|bard)\.google\.com|com\.google\.android\.apps\.bard|gemini"),
    KnownSource("notebooklm.google.com", "ai", r"notebooklm\.google(?:\.com)?"),
    KnownSource("claude.ai", "ai", r"claude(?:\.ai)?|com\.anthropic\.claude"),
    KnownSource("perplexity.ai", "ai", r"perplexity(?:\.ai)?|ai\.perplexity\.app\.android"),
    KnownSource("copilot.microsoft.com", "ai", r"copilot(?:\.com|\.microsoft\.com|\.cloud\.microsoft)?"),
    KnownSource("deepseek.com", "ai", r"(?:chat\.)?deepseek(?:\.com)?"),
    KnownSource("mail.google.com", "email", r"(?:mail|inbox)\.google\.com|com\.google\.android\.gm|gmail(?:\.com)?"),
    KnownSource(
        "outlook.com", "email", rf"outlook\.(?:com|live\.com|office(?:365)?\.com)|{_UNDER}(?:mail\.live|outlook)\.com"
    ),
    KnownSource("mail.yahoo.com", "email", rf"{_UNDER}mail\.yahoo{_COUNTRY}"),
    KnownSource("news.google.com", "referral", rf"news\.(?:url\.)?google{_COUNTRY}"),
    KnownSource(
        "google.com",
        "search",
        rf"(?:(?:m|encrypted|images|ipv[46]|cse|lens|search)\.)?google(?:{_COUNTRY})?|search\.app"
        r"|com\.google(?:\.android\.googlequicksearchbox)?|adwords",
    ),
    KnownSource(
        "google.com",
        "paid",
        rf"{_UNDER}(?:googleadservices\.com|googlesyndication\.com|doubleclick\.net|syndicatedsearch\.goog)",
    ),
    KnownSource("bing.com", "search", r"(?:(?:m|cn|www\d|global)\.)?bing(?:\.com)?"),
    KnownSource("yahoo.com", "search", rf"(?:{_UNDER}search\.|m\.|[a-z]{{2}}\.)?yahoo(?:{_COUNTRY})?"),
    KnownSource("duckduckgo.com", "search", rf"{_UNDER}duckduckgo(?:\.com)?"),
    KnownSource("yandex.ru", "search", rf"(?:m\.)?yandex(?:{_COUNTRY})?|ya\.ru"),
    KnownSource("baidu.com", "search", r"(?:(?:m|wap|image)\.)?baidu(?:\.com)?"),
    KnownSource("naver.com", "search", r"(?:(?:m\.)?search\.|m\.)?naver(?:\.com)?"),
    KnownSource(
        "facebook.com", "social", rf"{_UNDER}facebook(?:\.com)?|fb(?:\.com|\.me)?|com\.facebook\.(?:katana|lite)"
    ),
    KnownSource("instagram.com", "social", rf"{_UNDER}instagram(?:\.com)?|ig|com\.instagram\.android"),
    KnownSource("threads.com", "social", r"(?:l\.)?threads\.(?:com|net)"),
    KnownSource("x.com", "social", r"t\.co|(?:mobile\.)?(?:x\.com|twitter(?:\.com)?)|com\.twitter\.android"),
    KnownSource("linkedin.com", "social", rf"{_UNDER}linkedin(?:\.com)?|lnkd\.in|com\.linkedin\.android"),
    KnownSource("reddit.com", "social", rf"{_UNDER}reddit(?:\.com)?|redd\.it|com\.reddit\.frontpage"),
    KnownSource("youtube.com", "social", rf"{_UNDER}youtube(?:\.com)?|youtu\.be|com\.google\.android\.youtube"),
    KnownSource("pinterest.com", "social", rf"{_UNDER}pinterest(?:{_COUNTRY})?|pin\.it|com\.pinterest"),
    KnownSource("tiktok.com", "social", rf"{_UNDER}tiktok(?:\.com)?|com\.zhiliaoapp\.musically"),
    KnownSource("bsky.app", "social", r"(?:go\.)?bsky(?:\.app)?|bluesky"),
    KnownSource("telegram.org", "social", r"t\.me|(?:web\.)?telegram(?:\.org|\.me)?|org\.telegram\..+"),
    KnownSource("whatsapp.com", "social", rf"{_UNDER}whatsapp(?:\.com)?|wa\.me|l\.wl\.co|com\.whatsapp"),
    KnownSource("slack.com", "social", rf"{_UNDER}slack\.com|com\.slack"),
    KnownSource("vk.com", "social", rf"{_UNDER}vk\.(?:com|ru)"),
    KnownSource("wikipedia.org", "referral", rf"{_UNDER}wikipedia\.org"),
)

# Sites that keep their own name.
_HOSTS_OF_CHANNEL = {
    "ai": r"grok\.com|meta\.ai|you\.com|poe\.com|phind\.com|kimi\.com|doubao\.com|duck\.ai|chat\.[^.]+\.ai",
    "email": rf"{_UNDER}(?:web|e)?mail\.[^.]+\..+|e\.mail\.ru|{_UNDER}(?:list-manage|fastmail)\.com|mailchi\.mp",
    "search": rf"{_UNDER}(?:search|suche|searx)\..+|(?:ecosia|qwant|startpage|kagi|sogou|ask|mojeek){_COUNTRY}"
    r"|so\.com|sm\.cn|go\.mail\.ru",
    "social": rf"news\.ycombinator\.com|lobste\.rs|(?:mastodon|mstdn|lemmy)\..+|fosstodon\.org|plus\.google\.com"
    rf"|{_UNDER}(?:discord|snapchat|quora|weibo|xing|messenger|stumbleupon)\.com|tumblr\.com|ok\.ru|twitch\.tv",
}
_MEDIA_OF_CHANNEL = {
    "paid": r"(?:.*[ _-])?(?:cp[acemv]|ppc|paid|ads?)(?:[ _-].*)?|paid.*|display|banner|re(?:targeting|marketing)",
    "email": r".*(?:e[ _-]?mail|newsletter).*|mail(?:ing)?",
    "social": r".*social.*|sm",
    "search": r"organic(?:[ _-]search)?|seo",
    "ai": r"ai|llm|ai[ _-].*",
}

# Each parameter's source and channel, those of ads first. Facebook adds `fbclid` to every link, paid or not.
CLICK_IDS: dict[str, tuple[str | None, str]] = {
    **dict.fromkeys(("gclid", "gbraid", "wbraid", "gad_source", "dclid"), ("google.com", "paid")),
    "msclkid": ("bing.com", "paid"),
    "yclid": ("yandex.ru", "paid"),
    "ttclid": ("tiktok.com", "paid"),
    "twclid": ("x.com", "paid"),
    "li_fat_id": ("linkedin.com", "paid"),
    "rdt_cid": ("reddit.com", "paid"),
    "fbclid": ("facebook.com", "social"),
    "igshid": ("instagram.com", "social"),
    "srsltid": ("google.com", "search"),
    **dict.fromkeys(("mc_cid", "_hsenc", "mkt_tok"), (None, "email")),
}
_VARIANT = r"^(?:(?:www\d?|m|mobile|l|lm|amp)\.)+([^.]+\.[^.]{2,}.*)"


def traffic_sources(keys: pl.DataFrame) -> pl.DataFrame:
    """The `source` and `channel` for rows of `referrer_host`, `is_own`, `utm_source`, `medium` and `click_id`.

    The referrer names the source, and failing that the tags do. The channel is `paid` after an ad's click id; else the
    medium's, the referrer's or the tagged source's. Both are null where no referrer is logged and the link has no tags.
    """
    keys = keys.with_columns(pl.col("referrer_host", "utm_source", "medium", "click_id").cast(pl.String))
    host, is_own = pl.col("referrer_host"), pl.col("is_own").fill_null(False)
    outside = pl.when(~is_own, host != "").then(host.str.replace(ADDRESS_AS_HOST, "unnamed.invalid"))
    referrer = _describe(keys.select(outside).to_series())
    tag = _describe(keys["utm_source"].str.to_lowercase().str.extract(r"^(?:https?://)?([^/]+)"))
    medium, click = pl.col("medium").str.to_lowercase(), pl.col("click_id")
    click_source, click_channel = (
        click.replace_strict(list(CLICK_IDS), list(meanings), default=None, return_dtype=pl.String)
        for meanings in zip(*CLICK_IDS.values(), strict=True)
    )
    source = pl.coalesce(referrer["source"], tag["source"], click_source)
    is_newsletter = pl.lit(tag["source"]).str.contains(f"^(?:{_MEDIA_OF_CHANNEL['email']})$")
    unreferred = pl.when(is_own).then(pl.lit("internal")).when(host == "").then(pl.lit("direct"))
    return keys.select(
        source=pl.coalesce(source, unreferred),
        channel=pl.coalesce(
            pl.when(click_channel == "paid").then(click_channel),
            _first_fit(medium, _MEDIA_OF_CHANNEL),
            pl.when(is_newsletter).then(pl.lit("email")),
            referrer["channel"],
            tag["channel"],
            click_channel,
            pl.when(source.is_not_null() | medium.is_not_null()).then(pl.lit("referral")),
            unreferred,
        ),
    )


def _describe(hosts: pl.Series) -> pl.DataFrame:
    """Each host's folded `source`, and its `channel` if it is known for one."""
    distinct = hosts.drop_nulls().unique()
    names = distinct.str.replace(_VARIANT, "$1").str.replace(r"\.blogspot\.[a-z.]+$", ".blogspot.com").to_frame("name")
    name = pl.col("name")
    row = _first_fit(name, {str(number): each.hosts for number, each in enumerate(KNOWN_SOURCES)}).cast(pl.UInt32)
    known = pl.DataFrame(KNOWN_SOURCES, orient="row")[names.select(row).to_series()]
    described = names.select(
        host=distinct,
        source=pl.coalesce(known["name"], name),
        channel=pl.coalesce(known["channel"], _first_fit(name, _HOSTS_OF_CHANNEL)),
    )
    return hosts.to_frame("host").join(described, on="host", how="left", maintain_order="left")


def _first_fit(text: pl.Expr, patterns: dict[str, str]) -> pl.Expr:
    """The key of the first pattern that the whole text fits."""
    return pl.coalesce(
        pl.when(text.str.contains(f"^(?:{pattern})$")).then(pl.lit(key)) for key, pattern in patterns.items()
    )
