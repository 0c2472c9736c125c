"""The table of exports. Where a table fits several, the first is taken."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Export:
    """One tool's names for the roles. A row takes the first of a role's columns that it fills.

    A table is this export if it has all the names of one of the `marks`, and none that follow a `!`. Names are
    compared without case or punctuation, and may lack their `container`, so one spelling serves for nested JSON and
    for flattened tables. `internal` matches the tool's own bookkeeping, which makes no dimension. With
    `in_utc`, times that name no zone are in UTC whatever the site's zone is. `views` and `links` are its names, beyond
    the usual ones, for a page view and for a call that only says who someone is.
    """

    name: str
    marks: tuple[str, ...] = ()
    roles: dict[str, str] = field(default_factory=dict)
    container: str = ""
    internal: str = "^$"
    views: tuple[str, ...] = ()
    in_utc: bool = False
    links: tuple[str, ...] = ()
    only_links: bool = False
    is_access_log: bool = False

    def names(self, role: str) -> list[str]:
        """The columns for a role. A leading dot stands for the container."""
        return [self.container * name.startswith(".") + name for name in listed(self.roles.get(role, ""))]


def listed(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]


_PROPERTIES = {
    "user": ".$identified_id, .$user_id, distinct_id, .distinct_id",
    "anonymous": ".$anon_distinct_id, .$anon_id, .$device_id",
    "page": ".$current_url, .$pathname, .current_url_path, .$screen_name",
    "referrer": ".$referrer",
    "browser": ".$browser",
    "os": ".$os",
    "source": ".utm_source",
    "medium": ".utm_medium",
    "campaign": ".utm_campaign",
    "value": ".revenue, .$amount, .value, .amount, .total, .price",
}
_POSTHOG = _PROPERTIES | {
    "time": "timestamp",
    "event": "event",
    "session": ".$session_id",
    "title": ".title",
    "device": ".$device_type",
    "country": ".$geoip_country_code, .$geoip_country_name",
    "client": ".$ip",
    "agent": ".$raw_user_agent",
}
_POSTHOG_INTERNAL = r"\$(?!feature/)|^(?:elements|person|set|team|site_url|created_at|group)|\.token$"
_W3C = {
    "client": "c-ip",
    "forwarded_for": "x-forwarded-for",
    "method": "cs-method",
    "host": "x-host-header, cs-host",
    "page": "cs-uri-stem",
    "query": "cs-uri-query",
    "status": "sc-status",
    "bytes": "sc-bytes",
    "referrer": "cs-referer, cs-referrer",
    "agent": "cs-user-agent",
    "content_type": "sc-content-type",
    "protocol": "cs-protocol-version, cs-version",
    "country": "c-country",
}
_SEGMENT = Export(
    "Segment",
    (
        *(f"anonymousId, {name}" for name in ("context", "messageId", "receivedAt", "context.page.path", "type")),
        "userId, messageId, type",
    ),
    {
        "time": "timestamp, originalTimestamp, receivedAt",
        "user": "userId",
        "anonymous": "previousId, anonymousId",
        "session": "context.sessionId, .session_id",
        "event": "event, event_text",
        "type": "type",
        "page": "context.page.url, .url, context.page.path, .path",
        "screen": "name",
        "title": "context.page.title, .title",
        "referrer": "context.page.referrer, .referrer",
        "value": ".revenue, .total, .value, .price",
        "client": "context.ip",
        "agent": "context.userAgent",
        "country": "context.location.country",
        "source": "context.campaign.source",
        "medium": "context.campaign.medium",
        "campaign": "context.campaign.name",
    },
    "properties.",
    r"^(?:context.(?!locale)|integrations|_metadata|traits|version$|channel$|replay$|write)|(?:^|\.)search$",
    links=("identify", "alias", "group"),
    in_utc=True,
)

EXPORTS = (
    Export(
        "GA4",
        ("user_pseudo_id", "event_name, ga_session_id"),
        {
            "time": "event_timestamp",
            "sequence": "batch_event_index",  # events that are sent together share a timestamp
            "user": "user_id",
            "anonymous": "user_pseudo_id",
            "session": ".ga_session_id",
            "event": "event_name",
            "page": ".page_location, .firebase_screen, .firebase_screen_class",
            "title": ".page_title",
            "referrer": ".page_referrer",
            "value": "ecommerce.purchase_revenue, purchase_revenue, .value, event_value_in_usd",
            "country": "geo.country",
            "device": "device.category",
            "browser": "device.web_info.browser, device.browser",
            "os": "device.operating_system",
            # `traffic_source` is what first brought the user, not what brought this visit.
            "source": "collected_traffic_source.manual_source, .source",
            "medium": "collected_traffic_source.manual_medium, .medium",
            "campaign": "collected_traffic_source.manual_campaign_name, .campaign",
        },
        "event_params.",
        r"[dn]_traffic_source|^(?:event_(?!params|value$)|user_(?:ltv|first)|privacy_info|app_info|ecommerce|publisher|is_active)"
        r"|^device.(?!language)|^geo.(?:metro|sub_continent)|batch_|ga_session|firebase_|engage|entrances|debug_mode"
        r"|ignore_referrer",
    ),
    Export(
        "Snowplow",
        ("domain_userid", "collector_tstamp", "derived_tstamp"),
        {
            "time": "derived_tstamp, collector_tstamp, dvce_created_tstamp",
            "user": "user_id",
            "anonymous": "domain_userid, network_userid",
            "session": "domain_sessionid, domain_sessionidx",
            "event": "se_action, event_name",
            "type": "event",
            "page": "page_url, page_urlpath",
            "host": "page_urlhost",
            "title": "page_title",
            "referrer": "page_referrer",
            "value": "tr_total, se_value",
            "client": "user_ipaddress",
            "agent": "useragent",
            "country": "geo_country",
            "device": "dvce_type",
            "browser": "br_family",
            "os": "os_family",
            "source": "mkt_source",
            "medium": "mkt_medium",
            "campaign": "mkt_campaign",
        },
        internal=r"^(?:v|br|os|dvce|doc|pp|tr|ti|etl|refr|page|event|ip|name|txn|derived|base)_|contexts|unstruct",
        in_utc=True,
    ),
    Export(
        "Amplitude",
        ("amplitude_id", "event_type, event_properties, event_time", "event_type, device_id, client_event_time"),
        {
            "time": "event_time, client_event_time",
            "user": "user_id",
            "anonymous": "device_id, amplitude_id",
            "session": "session_id",
            "event": "event_type",
            "page": ".[Amplitude] Page Location, .[Amplitude] Page URL, .[Amplitude] Page Path, .page_location,"
            " .page_url, .url, .page_path, .path, .[Amplitude] Screen Name",
            "title": ".[Amplitude] Page Title, .page_title",
            "referrer": ".referrer",
            "value": ".$revenue, .revenue, .value, .$price, .price",
            "client": "ip_address",
            "country": "country",
            "device": "device_family, device_type",
            "browser": "os_name",  # where the browser SDK puts it
            "os": "device_family",
            "source": ".utm_source",
            "medium": ".utm_medium",
            "campaign": ".utm_campaign",
        },
        "event_properties.",
        r"\$|amplitude|initial_|\.utm_|\.referr|^(?:app|data|dma|library|schema|sample_rate|is_attr|plan\.|group|os_"
        r"|device_|location_|start_version|global_user)",
        in_utc=True,
    ),
    Export(
        "Matomo",
        ("idVisit, actionDetails.type", "idVisit, actionDetails.url"),
        {
            "time": "actionDetails.timestamp",
            "user": "userId",
            "anonymous": "visitorId",
            "session": "idVisit",
            "event": "actionDetails.eventAction, actionDetails.eventName, actionDetails.goalName",
            "type": "actionDetails.type",
            "page": "actionDetails.url",
            "title": "actionDetails.pageTitle",
            "referrer": "referrerUrl",
            "value": "actionDetails.revenue, actionDetails.eventValue",
            "client": "visitIp",
            "country": "countryCode, country",
            "device": "deviceType",
            "browser": "browserName, browser",
            "os": "operatingSystemName, operatingSystem",
            "source": "campaignSource",
            "medium": "campaignMedium",
            "campaign": "campaignName",
        },
        internal=r"^(?!dimension|customVariableValue|language$|region$|city$|continent$|actionDetails.eventCategory)",
        views=("action",),
    ),
    Export(
        "Umami",
        ("website_id, session_id, url_path", "visit_id, session_id, url_path, event_type"),
        {
            "time": "created_at",
            "user": "distinct_id",
            "anonymous": "session_id",  # Umami's word for a visitor
            "session": "visit_id",
            "event": "event_name",
            "type": "event_type",
            "page": "url_path",
            "query": "url_query",
            "referrer": "referrer_domain",
            "referrer_path": "referrer_path",
        },
        internal=r"^(?:referrer|website_?id|has_?data|subdivision|job)",
        views=("1",),
        in_utc=True,
    ),
    Export(
        "PostHog",
        ("distinct_id, timestamp, event, person_id, !$device_id, !$anon_distinct_id",),
        _POSTHOG | {"user": "person_id", "anonymous": "distinct_id"},
        "properties.",
        _POSTHOG_INTERNAL,
    ),
    Export(
        "PostHog",
        tuple(f"distinct_id, timestamp, event, {name}" for name in ("properties", "uuid", "$current_url", "$pathname")),
        _POSTHOG,
        "properties.",
        _POSTHOG_INTERNAL,
    ),
    Export(
        "Mixpanel",
        tuple(f"distinct_id, time, {name}" for name in ("event", "event_name", "mp_event_name", "name, properties")),
        _PROPERTIES
        | {
            "time": "time, .time",
            "event": "event, event_name, mp_event_name, name",
            "title": ".current_page_title",
            "device": ".$device",
            "country": ".mp_country_code",
        },
        "properties.",
        r"\$(?!city|region)|(?:^|\.)(?:mp_|current_|initial_|token$|alias$)",
    ),
    # The warehouse's `identifies` names the page that each call came from, but holds no views.
    replace(_SEGMENT, marks=("anonymous_id, uuid_ts, context_page_url, !event, !type, !path, !url",), only_links=True),
    _SEGMENT,
    Export(
        "CloudFront",
        ("cs-uri-stem, x-edge-location", "cs-uri-stem, x-host-header"),
        _W3C | {"seconds": "time-taken"},
        in_utc=True,
        is_access_log=True,
    ),
    Export("W3C", ("cs-uri-stem, c-ip",), _W3C | {"milliseconds": "time-taken"}, in_utc=True, is_access_log=True),
    Export(
        "Elastic",
        ("url.original, http.response.status_code", "url.path, http.response.status_code"),
        {
            "time": "@timestamp",
            "client": "source.ip, source.address, client.ip",
            "method": "http.request.method",
            "host": "url.domain",
            "page": "url.original, url.full, url.path",
            "query": "url.query",
            "status": "http.response.status_code",
            "bytes": "http.response.body.bytes, http.response.bytes",
            "referrer": "http.request.referrer",
            "agent": "user_agent.original",
            "protocol": "http.version",
            "country": "source.geo.country_iso_code",
        },
        internal=r"\.",
        is_access_log=True,
    ),
)
OTHER = Export("")
SIDE_TABLES = {
    "Umami's table of properties": "website_id, data_key",
}
"""Tables that come with an export and hold no events of their own."""

SNOWPLOW_WIDTH = 131
SNOWPLOW_PLACES = {
    "app_id": 0,
    "platform": 1,
    "collector_tstamp": 3,
    "event": 5,
    "user_id": 12,
    "user_ipaddress": 13,
    "domain_userid": 15,
    "network_userid": 17,
    "geo_country": 18,
    "page_url": 29,
    "page_title": 30,
    "page_referrer": 31,
    "mkt_medium": 47,
    "mkt_source": 48,
    "mkt_campaign": 51,
    "se_category": 53,
    "se_action": 54,
    "se_value": 57,
    "tr_total": 61,
    "useragent": 77,
    "br_family": 79,
    "os_family": 98,
    "dvce_type": 101,
    "domain_sessionid": 123,
    "derived_tstamp": 124,
    "event_name": 126,
}
"""Snowplow's enriched events are tab-separated and have no header."""
