"""The table of formats. Where a line fits several, the first is taken."""

import re
from typing import Any

from trodden.errors import TroddenError
from trodden.logs.directives import config_string, parse_layout
from trodden.logs.fields import ADDRESS, CLOCK, COMMON_DATE, COMMON_TIME, HOP, Field, checked
from trodden.logs.keyed_format import KeyedFormat, keyed
from trodden.logs.layout import QUOTED
from trodden.logs.pairs import LOGFMT
from trodden.logs.text_format import ANY_REST, TIME_ROLES, TextFormat, fields_of
from trodden.logs.vendors import caddy_mended, vercel_once
from trodden.logs.w3c import headless

Format = TextFormat | KeyedFormat

VARIABLES = {
    "_": Field(),
    "number": checked(None, "[0-9]+"),
    "text": Field(holds=" "),
    "site": checked("host", rf"[^\x00- ,:\"#|/\x{{feff}}]+(?::[0-9]+)?|{ADDRESS}"),
    "chain": checked("forwarded_for", f"{HOP}(?:, ?{HOP})*|-", holds=" ,:."),
    "maybe_forwarded": Field("maybe_forwarded"),
    "traefik_referrer": checked("referrer", "-"),
    "haproxy_time": Field("common_time", COMMON_TIME + r"\.[0-9]{3}", holds=":/.", width=24),
    "haproxy_captures": Field("captures", r"(?:\{[^}]*\} )*", holds=" "),
    "python_time": Field("time", f"{COMMON_DATE} {CLOCK}", holds=" :/", width=20, strftime="%d/%b/%Y %H:%M:%S"),
    "upstreams": Field(pattern="[^ ,]+(?:(?:,| :) [^ ,]+)*", check="[^ ,]+"),
    "unit": checked(None, "-|[0-9]+"),
    "squid_type": Field("content_type"),
    "no_request": checked("target", "-"),
    "s3_owner": checked(None, "[0-9a-f]{64}|-"),
    "s3_request": Field("request", QUOTED, holds=" /"),
}
COMMON = '$remote_addr $ident $remote_user [$time_local] "$request" $status $body_bytes_sent'
HEADERS = ' "$http_referer" "$http_user_agent"'
COMBINED = COMMON + HEADERS
BALANCER = '$time_iso8601 $_ $remote_addr $_ $_ $request_time $_ $status $_ $_ $bytes_sent "$request"'
PROXY_MANAGER = (
    '$status - $request_method $_ $host "$request_uri" [Client $remote_addr] [Length $body_bytes_sent] [Gzip $_]'
    '{} "$http_user_agent" "$http_referer"'
)
ENVOY = (
    '[$time_iso8601] "$request" $status $_ {}$unit $bytes_sent $milliseconds $unit "$http_x_forwarded_for"'
    ' "$http_user_agent" "$_" "$host" "$_"'
)
SQUID = "$msec $padding$milliseconds $remote_addr $_/$status $bytes_sent $request_method $request_uri $_ $_"
# A quote in what follows means a richer format, or a line that was cut off.
UNQUOTED = '[ \t][^"]*'
NOT_QUOTED_NEXT = '[ \t]+(?:[^" \t].*)?'
IIS = "date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(User-Agent) {}sc-status"
IIS += " sc-substatus sc-win32-status time-taken"
CLOUDFRONT = (
    "date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer) cs(User-Agent)"
    " cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header cs-protocol cs-bytes time-taken"
    " x-forwarded-for"
)


def text(name: str, layout: str, rest: str = ANY_REST, **traits: Any) -> TextFormat:
    return TextFormat(name, tuple(parse_layout(layout, VARIABLES)), rest, **traits)


FORMATS: tuple[Format, ...] = (
    keyed(
        "Heroku",
        "dyno",
        {
            "forwarded_for": "fwd",
            "method": "method",
            "host": "host",
            "target": "path",
            "protocol": "protocol",
            "status": "status",
            "bytes": "bytes",
            "milliseconds": "service",
        },
        syntax=LOGFMT,
        aside=r"^[^=\"]*(?: app\[| app (?:web|worker)\.| heroku[\[ ][^r]| heroku[\[ ]r[^o])",
        clue=" fwd=",
        logged_at_end=True,
    ),
    text("ingress-nginx", COMBINED + " $number $request_time [$_] [$_]", clue="] [", logged_at_end=True),
    text(
        "ingress-nginx",  # older versions
        COMBINED.replace("$ident", "- [$chain] -") + " $number $request_time [$_]",
        clue="] - ",
        logged_at_end=True,
    ),
    text("Traefik", COMBINED + ' $number "$text" "$_" ${milliseconds}ms', clue="ms"),
    text("Traefik", COMMON + ' $traefik_referrer "$http_user_agent"', clue=' - "'),
    text("HAProxy", COMMON + ' "" "" $number $number "$_"', clue=' "" "" '),  # `option httplog clf` logs no headers
    text("Combined", COMBINED, NOT_QUOTED_NEXT),
    text("nginx main", COMBINED + ' "$maybe_forwarded"'),
    text("Common", COMMON, UNQUOTED),
    text("Combined after forwarded-for", "$chain " + COMBINED),
    text("Combined after forwarded-for", '"$chain" ' + COMBINED),
    text("Combined after forwarded-for", COMBINED.replace("$ident", "($chain) $ident")),
    text("vhost Combined", "$site " + COMBINED, NOT_QUOTED_NEXT),
    text("vhost Combined", "$site " + COMBINED + ' "$maybe_forwarded"'),
    text("vhost Common", "$site " + COMMON, UNQUOTED),
    text("lighttpd", COMBINED.replace("$ident", "$site")),
    text("Werkzeug", COMMON.replace("$time_local", "$python_time")),
    text(
        "Nginx Proxy Manager",
        "[$time_local] $_ $upstreams " + PROXY_MANAGER.format(" [Sent-to $_]"),
        clue="[Sent-to ",
    ),
    text("Nginx Proxy Manager", "[$time_local] " + PROXY_MANAGER.format(""), clue="[Gzip "),
    text("Istio", ENVOY.format('$_ $_ "$_" ') + " $_ $_ $_ $remote_addr", clue='Z] "'),
    text("Istio", ENVOY.format('"$_" "$_" ') + " $_ $_ $_ $remote_addr", clue='Z] "'),  # before 1.9
    text("Envoy", ENVOY.format(""), clue='Z] "'),
    text("uvicorn", '$remote_addr:$number - "$request" $status', clue=' - "'),
    text("ALB", "$_ " + BALANCER + ' "$http_user_agent"', logged_at_end=True),
    text("ELB", BALANCER + ' "$http_user_agent"'),
    text("ELB", BALANCER, UNQUOTED),
    text(
        "S3",
        '$s3_owner $host [$time_local] $remote_addr $_ $_ $_ $_ "$s3_request" $status $_ $bytes_sent $_'
        " $milliseconds $_" + HEADERS,
    ),
    text("S3", "$s3_owner $host [$time_local] $remote_addr $_ $_ $_ $_ $no_request $status"),  # S3's own copying
    text(
        "HAProxy",
        "$remote_addr [$haproxy_time] $_ $_ $_/$_/$_/$_/$milliseconds $status $bytes_sent $_ $_ $_ $_ $_"
        ' $haproxy_captures"$request"',
    ),
    text("Squid", SQUID + " $squid_type", kind="proxy", logged_at_end=True),
    text("Squid", SQUID, "[ \t]", kind="proxy", logged_at_end=True),
    headless(IIS.format("cs(Referer) ")),
    headless(IIS.format("")),
    headless(CLOUDFRONT),
    keyed(
        "Caddy",
        "resp_headers",
        {
            "time": "ts",
            "protocol": "proto",
            "country": "Cf-Ipcountry",
            "client": "remote_ip remote_addr",
            "client_ip": "client_ip",
            "forwarded_for": "X-Forwarded-For",
            "real_ip": "Cf-Connecting-Ip",
            "x_real_ip": "X-Real-Ip",
            "method": "method",
            "host": "host",
            "target": "uri",
            "status": "status",
            "bytes": "size",
            "duration": "duration",
            "referrer": "Referer",
            "agent": "User-Agent",
            "purpose": "Sec-Purpose Purpose X-Sec-Purpose",
            "content_type": "resp_headers>Content-Type",
        },
        mend=caddy_mended,
        logged_at_end=True,
        in_utc=True,
    ),
    keyed(
        "Traefik JSON",
        "DownstreamStatus",
        {
            "time": "StartLocal StartUTC time",
            "client": "ClientHost ClientAddr",
            "forwarded_for": "request_X-Forwarded-For",
            "real_ip": "request_Cf-Connecting-Ip",
            "method": "RequestMethod",
            "protocol": "RequestProtocol",
            "host": "RequestHost",
            "target": "RequestPath",
            "status": "DownstreamStatus",
            "bytes": "DownstreamContentSize",
            "nanoseconds": "Duration",
            "referrer": "request_Referer",
            "agent": "request_User-Agent",
            "purpose": "request_Sec-Purpose request_Purpose",
            "content_type": "downstream_Content-Type",
        },
    ),
    keyed(
        "Cloudflare",
        "ClientIP",
        {
            "time": "EdgeStartTimestamp EdgeEndTimestamp",
            "client": "ClientIP",
            "method": "ClientRequestMethod",
            "protocol": "ClientRequestProtocol",
            "country": "ClientCountry",
            "host": "ClientRequestHost",
            "target": "ClientRequestURI ClientRequestPath",
            "status": "EdgeResponseStatus",
            "bytes": "EdgeResponseBodyBytes EdgeResponseBytes",
            "milliseconds": "EdgeTimeToFirstByteMs",
            "referrer": "ClientRequestReferer",
            "agent": "ClientRequestUserAgent",
            "purpose": "sec-purpose purpose",
            "content_type": "EdgeResponseContentType",
        },
    ),
    keyed(
        "Google Cloud",
        "httpRequest",
        {
            "time": "timestamp",
            "client": "remoteIp",
            "method": "requestMethod",
            "protocol": "httpRequest>protocol",
            "target": "requestUrl",
            "status": "httpRequest>status",
            "bytes": "responseSize",
            "seconds": "latency",
            "referrer": "referer",
            "agent": "userAgent",
        },
    ),
    keyed(
        "Vercel",
        "proxy",
        {
            "time": "proxy>timestamp timestamp",
            "client": "proxy>clientIp",
            "method": "proxy>method",
            "host": "proxy>host",
            "target": "proxy>path",
            "status": "proxy>statusCode statusCode",
            "bytes": "proxy>responseByteSize",
            "referrer": "proxy>referer",
            "agent": "proxy>userAgent",
            "request_id": "requestId",
        },
        mend=vercel_once,
        aside=r'^\{.*"(?:deploymentId|requestId)".*\}$',
        clue='"clientIp"',
    ),
    keyed(
        "Azure Front Door",
        "httpStatusCode",
        {
            "time": "time",
            "client": "clientIp",
            "method": "httpMethod",
            "protocol": "httpVersion",
            "target": "requestUri",
            "status": "httpStatusCode",
            "bytes": "responseBytes",
            "seconds": "timeTaken",
            "referrer": "referer referrer",
            "agent": "userAgent",
        },
        clue='"trackingReference"',
        repeats='"isReceivedFromClient" ?: ?"?[Ff]alse',
        aside=r'^\{.*(?:"isReceivedFromClient" ?: ?"?[Ff]alse|"category" ?: ?"Front[Dd]oor(?:Health|Web)).*\}$',
    ),
)


def short_name(name: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", name.lower()))


def compile_format(given: str) -> TextFormat:
    """The format that a LogFormat or log_format string describes."""
    tokens = tuple(parse_layout(config_string(given)))
    roles = {field.role for field in fields_of(tokens)}
    needs = {
        "time, such as %t or $time_local": TIME_ROLES,
        "page, such as %r or $request": {"request", "target", "path"},
        "client, such as %h or $remote_addr": {"client", "forwarded_for", "real_ip"},
    }
    for need, choices in needs.items():
        if not roles & choices:
            raise TroddenError(
                f"--format has no {need}. Copy it from the server's config, in single quotes for the shell's sake."
            )
    return TextFormat("the given format", tokens, logged_at_end="$" in given or "%{end" in given)


def worked_out(layout: str) -> TextFormat:
    return TextFormat("a layout that was worked out", tuple(parse_layout(layout)), layout=layout.replace("\t", "\\t"))
