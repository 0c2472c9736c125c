import polars as pl
import pytest

from trodden.errors import FileError
from trodden.ingest.lines.campaigns import campaign_fields
from trodden.ingest.lines.countries import country_codes, locate
from trodden.ingest.visits.channels import traffic_sources

ARRIVALS = [
    ("google.co.uk", None, "google.com", "search"),
    ("com.google.android.googlequicksearchbox", None, "google.com", "search"),
    ("google.com", "gad_source=1&gclid=Cj0KCQ", "google.com", "paid"),
    ("", "gclid=Cj0KCQ", "google.com", "paid"),
    ("docs.google.com", None, "docs.google.com", "referral"),
    ("mail.google.com", None, "mail.google.com", "email"),
    ("gemini.google.com", None, "gemini.google.com", "ai"),
    ("google.example.org", None, "google.example.org", "referral"),
    ("uk.search.yahoo.com", None, "yahoo.com", "search"),
    ("search.brave.com", None, "search.brave.com", "search"),
    ("l.facebook.com", "fbclid=IwAR1", "facebook.com", "social"),
    ("l.facebook.com", "fbclid=IwAR1&utm_medium=Paid_Social", "facebook.com", "paid"),
    ("t.co", None, "x.com", "social"),
    ("", "utm_source=chatgpt.com", "chatgpt.com", "ai"),
    ("", "utm_source=LinkedIn", "linkedin.com", "social"),
    ("", "utm_source=newsletter&utm_medium=email", "newsletter", "email"),
    ("", "utm_source=poster&utm_medium=downloads", "poster", "referral"),
    ("m.forum.example", None, "forum.example", "referral"),
    ("m.me", None, "m.me", "referral"),
    ("192.0.2.7", None, "unnamed.invalid", "referral"),
    ("own.example", None, "internal", "internal"),
    ("", "page=2", "direct", "direct"),
    (None, None, None, None),
    (None, "utm_source=newsletter", "newsletter", "email"),
]


def test_sources_are_folded_and_given_a_channel():
    hosts, queries, sources, channels = (pl.Series(each, dtype=pl.String) for each in zip(*ARRIVALS, strict=True))
    keys = campaign_fields(queries).with_columns(referrer_host=hosts, is_own=hosts == "own.example")
    assert traffic_sources(keys).rows() == list(zip(sources, channels, strict=True))
    assert traffic_sources(keys.clear()).is_empty()
    assert traffic_sources(keys[-2]).rows() == [(None, None)]


def test_tags_are_decoded_and_masked_and_a_click_id_keeps_only_its_name():
    queries = ["utm_source=a%40b.example&UTM_MEDIUM=CPC&fbclid=1&gclid=2", "utm_campaign=caf%C3%A9+sale", "xgclid=1"]
    assert campaign_fields(pl.Series(queries)).rows() == [
        (":id", "cpc", ":id", "gclid"),
        (None, None, "café sale", None),
        (None, None, None, None),
    ]
    assert campaign_fields(pl.Series([None], dtype=pl.String)).rows() == [(None,) * 4]


def test_countries_need_no_set_up():
    addresses = pl.Series(["8.8.8.8", "::ffff:1.0.16.1", "10.0.0.1", "host.example", None])
    assert locate(addresses)["country"].to_list() == ["US", "JP", None, None, None]
    logged = pl.Series(["France", "de", "UK", "Bosnia and Herzegovina", "XX", "(not set)", "Atlantis", None])
    assert country_codes(logged).to_list() == ["FR", "DE", "GB", "BA", None, None, "Atlantis", None]


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "city.mmdb").write_text("text")
    for name in ("city.mmdb", "absent.mmdb"):
        with pytest.raises(FileError, match=name):
            locate(pl.Series(["8.8.8.8"]), str(tmp_path / name))
