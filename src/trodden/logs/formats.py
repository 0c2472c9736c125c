"""The table of formats. Where a line fits several, the first is taken."""

import re

from trodden.errors import TroddenError
from trodden.logs.batch import Kind
from trodden.logs.directives import config_string, parse_layout
from trodden.logs.fields import ADDRESS, COMMON_TIME, HOP, PADDING, Field, checked
from trodden.logs.json_format import JsonFormat, json_format
from trodden.logs.layout import QUOTED
from trodden.logs.text_format import ANY_REST, TextFormat, fields_of
from trodden.logs.w3c import headless

Format = TextFormat | JsonFormat

VARIABLES = {
    "_": Field(),
    "number": checked(None, "[0-9]+"),
    "text": Field(holds=" "),
    "padding": PADDING,
    "site": checked("host", rf"[^\x00- ,:\"#|/\x{{feff}}]+(?::[0-9]+)?|{ADDRESS}"),
    "chain": checked("forwarded_for", f"{HOP}(?:, ?{HOP})*|-", holds=" ,:."),
    "maybe_forwarded": Field("maybe_forwarded"),
    "traefik_referrer": Field("referrer", "-"),
    "haproxy_time": Field("common_time", COMMON_TIME + r"\.[0-9]{3}", holds=":/.", width=24),
    "haproxy_captures": Field(pattern=r"(?:\{[^}]*\} )*", holds=" "),
    "squid_type": Field("content_type"),
    "no_request": checked("target", "-"),
    "s3_owner": checked(None, "[0-9a-f]{64}|-"),
    "s3_request": Field("request", QUOTED, holds=" /"),
}
COMMON = '$remote_addr $ident $remote_user [$time_local] "$request" $status $body_bytes_sent'
HEADERS = ' "$http_referer" "$http_user_agent"'
COMBINED = COMMON + HEADERS
BALANCER = '$time_iso8601 $_ $remote_addr $_ $_ $request_time $_ $status $_ $_ $bytes_sent "$request"'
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


def text(name: str, layout: str, rest: str = ANY_REST, kind: Kind = "server") -> TextFormat:
    return TextFormat(name, tuple(parse_layout(layout, VARIABLES)), rest, kind)


FORMATS: tuple[Format, ...] = (
    text("ingress-nginx", COMBINED + " $number $request_time [$_] [$_]"),
    text("ingress-nginx", COMBINED.replace("$ident", "- [$chain] -") + " $number $request_time [$_]"),  # older versions
    text("Traefik", COMBINED + ' $number "$text" "$_" ${milliseconds}ms'),
    text("Traefik", COMMON + ' $traefik_referrer "$http_user_agent"'),
    text("Combined", COMBINED, NOT_QUOTED_NEXT),
    text("nginx main", COMBINED + ' "$maybe_forwarded"'),
    text("Common", COMMON, UNQUOTED),
    text("Combined after forwarded-for", "$chain " + COMBINED),
    text("Combined after forwarded-for", '"$chain" ' + COMBINED),
    text("Combined after forwarded-for", COMBINED.replace("$ident", "($chain) $ident")),
    text("vhost Combined", "$site " + COMBINED, NOT_QUOTED_NEXT),
    text("vhost Combined", "$site " + COMBINED + ' "$maybe_forwarded"'),
    text("vhost Common", "$site " + COMMON, UNQUOTED),
    text("ALB", "$_ " + BALANCER + ' "$http_user_agent"'),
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
    text(
        "Squid",
        "$msec $padding$milliseconds $remote_addr $_/$status $bytes_sent $request_method $request_uri $_ $_"
        " $squid_type",
        kind="proxy",
    ),
    headless(IIS.format("cs(Referer) ")),
    headless(IIS.format("")),
    headless(CLOUDFRONT),
    json_format(
        "Caddy",
        "resp_headers",
        time="ts",
        protocol="proto",
        country="Cf-Ipcountry",
        client="client_ip remote_ip remote_addr",
        forwarded_for="X-Forwarded-For",
        real_ip="Cf-Connecting-Ip X-Real-Ip",
        method="method",
        host="host",
        target="uri",
        status="status",
        bytes="size",
        seconds="duration",
        referrer="Referer",
        agent="User-Agent",
        purpose="Sec-Purpose Purpose",
        content_type="resp_headers>Content-Type",
    ),
    json_format(
        "Traefik JSON",
        "DownstreamStatus",
        time="StartLocal StartUTC time",
        client="ClientHost ClientAddr",
        forwarded_for="request_X-Forwarded-For",
        real_ip="request_Cf-Connecting-Ip",
        method="RequestMethod",
        protocol="RequestProtocol",
        host="RequestHost",
        target="RequestPath",
        status="DownstreamStatus",
        bytes="DownstreamContentSize",
        nanoseconds="Duration",
        referrer="request_Referer",
        agent="request_User-Agent",
        purpose="request_Sec-Purpose request_Purpose",
        content_type="downstream_Content-Type",
    ),
    json_format(
        "Cloudflare",
        "ClientIP",
        time="EdgeStartTimestamp EdgeEndTimestamp",
        client="ClientIP",
        method="ClientRequestMethod",
        protocol="ClientRequestProtocol",
        country="ClientCountry",
        host="ClientRequestHost",
        target="ClientRequestURI ClientRequestPath",
        status="EdgeResponseStatus",
        bytes="EdgeResponseBodyBytes EdgeResponseBytes",
        milliseconds="EdgeTimeToFirstByteMs",
        referrer="ClientRequestReferer",
        agent="ClientRequestUserAgent",
        purpose="sec-purpose purpose",
        content_type="EdgeResponseContentType",
    ),
    json_format(
        "Google Cloud",
        "httpRequest",
        time="timestamp",
        client="remoteIp",
        method="requestMethod",
        protocol="httpRequest>protocol",
        target="requestUrl",
        status="httpRequest>status",
        bytes="responseSize",
        seconds="latency",
        referrer="referer",
        agent="userAgent",
    ),
)
TIMES = {"common_time", "iso_time", "epoch", "time"}


def short_name(name: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", name.lower()))


def compile_format(given: str) -> TextFormat:
    """The format that a LogFormat or log_format string describes."""
    tokens = tuple(parse_layout(config_string(given)))
    roles = {field.role for field in fields_of(tokens)}
    needs = {
        "time, such as %t or $time_local": TIMES,
        "page, such as %r or $request": {"request", "target", "path"},
        "client, such as %h or $remote_addr": {"client", "forwarded_for", "real_ip"},
    }
    for need, choices in needs.items():
        if not roles & choices:
            raise TroddenError(
                f"--format has no {need}. Copy it from the server's config, in single quotes for the shell's sake."
            )
    return TextFormat("the given format", tokens)
