"""One shop's events, written as each tool exports them. The tests read them back, and the benchmark times that."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from xlsxwriter import Workbook

SITE = "https://shop.example"
START = int(datetime(2026, 3, 13, tzinfo=UTC).timestamp())
c = pl.col


def shop(people: int, seed: int = 0) -> pl.DataFrame:
    """People with one or two visits. Buyers sign in at the checkout, and some come back on another device."""
    draw, rows = np.random.default_rng(seed), []
    for person in range(people):
        time, user, variant = START + int(draw.integers(7 * 86400)), None, "AB"[draw.integers(2)]
        device = f"{10**8 + person}.{START + person}"
        for _ in range(draw.integers(1, 3)):
            time += int(draw.integers(2, 60)) * 3600
            steps = [(None, "/")]
            for product in draw.choice(40, draw.integers(4), replace=False):
                steps += [(None, f"/product/{product}"), ("view_item", f"/product/{product}")]
            if draw.random() < 0.4:
                steps += [(None, "/checkout"), ("begin_checkout", "/checkout"), ("purchase", "/checkout")]
                device = f"{2 * 10**8 + person}.{START}" if user and draw.random() < 0.5 else device
                user = user if device.startswith("1") else None
            began = time
            for event, page in steps:
                time += int(draw.integers(2, 60))
                user = f"member{person}" if event == "begin_checkout" else user
                value = int(draw.integers(500, 9000)) / 100 if event == "purchase" else None
                rows.append((person, device, user, began, time, event, page, value, variant))
    names = ["person", "device", "user", "visit", "second", "event", "page", "value", "variant"]
    events = pl.DataFrame(rows, names, orient="row", infer_schema_length=None).sort("second", "person")
    return events.with_columns(time=pl.from_epoch("second").dt.replace_time_zone("UTC"), url=SITE + c("page"))


ISO, SPACED = c("time").dt.strftime("%FT%T%.3fZ"), c("time").dt.strftime("%F %T")
IS_VIEW = c("event").is_null()


def named(view: str) -> pl.Expr:
    return c("event").fill_null(view)


def texts(**values: str) -> dict[str, pl.Expr]:
    return {name: pl.lit(value) for name, value in values.items()}


def flattened(table: pl.DataFrame, separator: str) -> pl.DataFrame:
    while nested := [name for name, kind in table.schema.items() if kind == pl.Struct]:
        table = table.unnest(nested, separator=separator)
    return table


def with_json_cells(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(c(name).struct.json_encode() for name, kind in table.schema.items() if kind == pl.Struct)


def ga4(events: pl.DataFrame) -> pl.DataFrame:
    def parameter(key, string_value=None, int_value=None):
        typed = {"string_value": (string_value, pl.String), "int_value": (int_value, pl.Int64)}
        slots = {name: (pl.lit(None) if value is None else value).cast(kind) for name, (value, kind) in typed.items()}
        return pl.struct(key=pl.lit(key), value=pl.struct(**slots))

    return events.select(
        event_date=c("time").dt.strftime("%Y%m%d"),
        event_timestamp=c("second") * 10**6,
        event_name=named("page_view"),
        event_params=pl.concat_list(
            parameter("ga_session_id", int_value=c("visit")),
            parameter("page_location", c("url")),
            parameter("variant", c("variant")),
        ),
        user_id="user",
        user_pseudo_id="device",
        device=pl.struct(**texts(category="mobile"), web_info=pl.struct(**texts(browser="Chrome"))),
        geo=pl.struct(**texts(country="France")),
        traffic_source=pl.struct(**texts(source="first-touch")),
        ecommerce=pl.struct(purchase_revenue="value"),
    )


def ga4_flat(events: pl.DataFrame) -> pl.DataFrame:
    own = events.select("variant", ga_session_id="visit", page_location="url")
    return flattened(ga4(events).drop("event_params"), "_").hstack(own)


def ga4_console(events: pl.DataFrame, path: Path) -> None:
    """BigQuery's console writes a record as indented JSON, under the column's name once more."""
    table = ga4(events)
    nested = [name for name, kind in table.schema.items() if kind.is_nested()]
    cells = {name: [json.dumps({name: value}, indent=2) for value in table[name].to_list()] for name in nested}
    table.with_columns(pl.DataFrame(cells)).write_csv(path)


def segment(events: pl.DataFrame) -> pl.DataFrame:
    return events.select(
        "event",
        anonymousId="device",
        userId="user",
        type=pl.when(IS_VIEW).then(pl.lit("page")).otherwise(pl.lit("track")),
        timestamp=ISO,
        context=pl.struct(page=pl.struct(path="page", url="url"), location=pl.struct(**texts(country="France"))),
        properties=pl.struct("variant", revenue="value"),
    )


def segment_warehouse(events: pl.DataFrame) -> pl.DataFrame:
    names = {"anonymousId": "anonymous_id", "userId": "user_id"}
    return flattened(segment(events).drop("type").unnest("properties").rename(names), "_")


def snowplow(events: pl.DataFrame) -> pl.DataFrame:
    return events.select(
        app_id="variant",
        collector_tstamp=(c("time") + pl.duration(seconds=9)).dt.strftime("%F %T%.3f"),
        event=pl.when(IS_VIEW).then(pl.lit("page_view")).otherwise(pl.lit("struct")),
        user_id="user",
        domain_userid="device",
        geo_country=pl.lit("FR"),
        page_url="url",
        contexts=pl.lit('{"schema":"iglu:x","data":[]}'),
        se_action="event",
        se_value="value",
        domain_sessionid=pl.format("{}-{}", "person", "visit"),
        derived_tstamp=SPACED,
        event_name=pl.when(IS_VIEW).then(pl.lit("page_view")).otherwise(pl.lit("event")),
    )


def snowplow_enriched(events: pl.DataFrame, path: Path) -> None:
    columns = dict(zip((0, 3, 5, 12, 15, 18, 29, 52, 54, 57, 123, 124, 126), snowplow(events), strict=True))
    table = pl.select(pl.lit(columns.get(place)).cast(pl.String).alias(str(place)) for place in range(131))
    table.write_csv(path, separator="\t", include_header=False, quote_style="never")


def mixpanel(events: pl.DataFrame) -> pl.DataFrame:
    ids = {"distinct_id": c("user").fill_null("$device:" + c("device")), "$device_id": "device", "$user_id": "user"}
    more = {"$current_url": "url", "$referrer": pl.lit("$direct"), "mp_country_code": pl.lit("FR")}
    properties = pl.struct("variant", time="second", amount="value", **ids, **more)
    return events.select(event=named("$mp_web_page_view"), properties=properties)


def amplitude(events: pl.DataFrame) -> pl.DataFrame:
    page = {"[Amplitude] Page Location": "url", "$revenue": "value"}
    return events.select(
        amplitude_id=c("device").str.head(9).cast(pl.Int64),
        device_id="device",
        user_id="user",
        session_id=c("visit") * 1000,
        event_time=c("time").dt.strftime("%F %T%.6f"),
        event_type=named("[Amplitude] Page Viewed"),
        event_properties=pl.struct(**page),
        user_properties=pl.struct("variant", email=pl.format("p{}@mail.example", "person")),
        country=pl.lit("France"),
    )


def posthog(events: pl.DataFrame) -> pl.DataFrame:
    own = {"$device_id": "device", "$session_id": pl.format("{}-{}", "person", "visit"), "$current_url": "url"}
    return events.select(
        event=named("$pageview"),
        distinct_id=c("user").fill_null(c("device")),
        timestamp=ISO,
        properties=pl.struct("variant", revenue="value", **own, **{"$geoip_country_code": pl.lit("FR")}),
    )


def umami(events: pl.DataFrame) -> pl.DataFrame:
    return events.select(
        website_id=pl.lit("site"),
        session_id="device",
        visit_id=pl.format("{}-{}", "person", "visit"),
        hostname=pl.lit("shop.example"),
        screen=pl.lit("390x844"),
        country=pl.lit("FR"),
        url_path="page",
        event_type=pl.when(IS_VIEW).then(1).otherwise(2),
        event_name="event",
        tag="variant",
        distinct_id="user",
        revenue="value",
        created_at=SPACED,
    )


def matomo(events: pl.DataFrame) -> pl.DataFrame:
    """The site is two hours ahead of UTC, and so are its actions' timestamps."""
    kind = pl.when(IS_VIEW).then(pl.lit("action")).otherwise(pl.lit("event"))
    action = pl.struct("url", type=kind, timestamp=c("second") + 7200, eventAction="event", eventValue="value")
    visits = events.group_by("person", "visit", maintain_order=True).agg(
        visitorId=pl.first("device"),
        userId=pl.last("user"),
        actionDetails=action,
        lastActionTimestamp=pl.max("second"),
        dimension1=pl.first("variant"),
    )
    return visits.drop("person", "visit").with_row_index("idVisit", 1).with_columns(countryCode=pl.lit("fr"))


def matomo_wide(events: pl.DataFrame, spelling: str) -> pl.DataFrame:
    visits = matomo(events)
    actions = [
        column.alias(spelling.format(key=column.name, number=number))
        for number in range(visits["actionDetails"].list.len().max())
        for column in visits["actionDetails"].list.get(number, null_on_oob=True).struct.unnest()
    ]
    return visits.drop("actionDetails").hstack(actions)


def plain(events: pl.DataFrame) -> pl.DataFrame:
    columns = {"Visitor ID": "device", "User ID": "user", "Event": named("Page View"), "Revenue": "value"}
    return events.select(
        Time=c("time").dt.replace_time_zone(None), URL="url", Variant="variant", **columns
    ).with_columns(Country=pl.lit("France"))


def as_document(table: pl.DataFrame, path: Path, key: str | None = None) -> None:
    path.write_text(json.dumps({"next": None, key: table.to_dicts()} if key else table.to_dicts(), indent=1))


def workbook(events: pl.DataFrame, path: Path) -> None:
    with path.open("wb") as file, Workbook(file, {"strings_to_urls": False, "remove_timezone": True}) as book:
        plain(events).write_excel(book, position="B3")


class Shape(NamedTuple):
    """`format` is what the result calls it, and `variant` the dimension that holds the shop's A/B test."""

    format: str
    write: Callable[[pl.DataFrame, Path], object]
    variant: str = "variant"


SHAPES = {
    "GA4, Parquet": Shape("GA4 export", lambda e, path: ga4(e).write_parquet(path)),
    "GA4, JSON Lines": Shape("GA4 export", lambda e, path: ga4(e).write_ndjson(path)),
    "GA4, JSON array": Shape("GA4 export", lambda e, path: as_document(ga4(e), path)),
    "GA4, flat CSV": Shape("GA4 export", lambda e, path: ga4_flat(e).write_csv(path)),
    "GA4, CSV of JSON cells": Shape("GA4 export", ga4_console),
    "Segment, JSON Lines": Shape("Segment export", lambda e, path: segment(e).write_ndjson(path)),
    "Segment, warehouse CSV": Shape("Segment export", lambda e, path: segment_warehouse(e).write_csv(path)),
    "Snowplow, CSV in capitals": Shape(
        "Snowplow export", lambda e, path: snowplow(e).rename(str.upper).write_csv(path), "app_id"
    ),
    "Snowplow, enriched TSV": Shape("Snowplow export", snowplow_enriched, "app_id"),
    "Mixpanel, JSON Lines": Shape("Mixpanel export", lambda e, path: mixpanel(e).write_ndjson(path)),
    "Mixpanel, flat CSV": Shape("Mixpanel export", lambda e, path: mixpanel(e).unnest("properties").write_csv(path)),
    "Amplitude, JSON Lines": Shape("Amplitude export", lambda e, path: amplitude(e).write_ndjson(path)),
    "Amplitude, warehouse CSV": Shape(
        "Amplitude export", lambda e, path: with_json_cells(amplitude(e)).rename(str.upper).write_csv(path)
    ),
    "PostHog, Parquet": Shape("PostHog export", lambda e, path: with_json_cells(posthog(e)).write_parquet(path)),
    "PostHog, JSON in JSON": Shape("PostHog export", lambda e, path: with_json_cells(posthog(e)).write_ndjson(path)),
    "PostHog, API": Shape("PostHog export", lambda e, path: as_document(posthog(e), path, "results")),
    "PostHog, CSV": Shape(
        "PostHog export", lambda e, path: flattened(posthog(e), ".").rename(lambda name: f"*.{name}").write_csv(path)
    ),
    "Umami, CSV": Shape("Umami export", lambda e, path: umami(e).write_csv(path), "tag"),
    "Matomo, API": Shape("Matomo export", lambda e, path: as_document(matomo(e), path), "dimension1"),
    "Matomo, Parquet": Shape("Matomo export", lambda e, path: matomo(e).write_parquet(path), "dimension1"),
    "Matomo, CSV in UTF-16": Shape(
        "Matomo export",
        lambda e, path: path.write_text(matomo_wide(e, "{key} (actionDetails {number})").write_csv(), "utf-16"),
        "dimension1",
    ),
    "Matomo, API's CSV": Shape(
        "Matomo export", lambda e, path: matomo_wide(e, "actionDetails_{number}_{key}").write_csv(path), "dimension1"
    ),
    "Workbook": Shape("event workbook", workbook),
}
