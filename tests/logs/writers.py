"""Simulated requests, written as each server would log them. The templates follow the vendors' own examples."""

# ruff: noqa: E501

import string
from typing import NamedTuple

import polars as pl

SITE = "www.example.com"
COMMON = '{address} - - [{local}] "{method} {url} HTTP/1.1" {status} {bytes}'
COMBINED = COMMON + ' "{referrer}" "{agent}"'
BALANCER = '{address}:41200 10.0.0.1:80 0.000 {seconds} 0.000 {status} {status} 34 {bytes} "{method} https://SITE:443{url} HTTP/1.1" "{agent}"'
BALANCER += " ECDHE-RSA-AES128-GCM-SHA256 TLSv1.2"
IIS_FIELDS = "date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(User-Agent) cs(Referer)"
IIS_FIELDS += " sc-status sc-substatus sc-win32-status time-taken"
CLOUDFRONT_FIELDS = (
    "date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer) cs(User-Agent)"
    " cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header cs-protocol cs-bytes time-taken"
    " x-forwarded-for ssl-protocol ssl-cipher x-edge-response-result-type cs-protocol-version fle-status"
    " fle-encrypted-fields c-port time-to-first-byte x-edge-detailed-result-type sc-content-type sc-content-len"
    " sc-range-start sc-range-end"
)


class Writer(NamedTuple):
    """`detected` is the name that Trodden should give the format, if that is not the writer's own."""

    template: str
    header: str = ""
    detected: str | None = None
    format: str | None = None


def json_line(template):
    """JSON's braces are written as angle brackets, to leave braces to the fields."""
    return template.replace("<", "{{").replace(">", "}}")


WRITERS = {
    "Combined": Writer(COMBINED),
    "Common": Writer(COMMON),
    "vhost Combined": Writer("SITE:443 " + COMBINED),
    "nginx main": Writer(COMBINED.replace("{address}", "10.0.0.9") + ' "{address}, 10.0.0.8"'),
    "Combined with timings": Writer(COMBINED + " rt={seconds}", detected="Combined"),
    "ingress-nginx": Writer(
        COMBINED + " 512 {seconds} [shop-web-80] [] 10.42.0.7:8080 {bytes} {seconds} {status} 6f1c0e9a7b3d4c58a2e1f0b9"
    ),
    "Traefik": Writer(COMBINED + ' 4100 "shop@docker" "http://172.19.0.4:8080" {millis}ms'),
    "HAProxy": Writer(
        "{syslog} lb1 haproxy[912]: {address}:41200 [{haproxy}] public~ pages/web1 0/0/1/{millis}/{millis} {status}"
        ' {bytes} - - ---- 3/3/1/1/0 0/0 "{method} {url} HTTP/1.1"'
    ),
    "ELB": Writer("{utc} shop-lb " + BALANCER),
    "ALB": Writer(
        "https {utc} app/shop/50dc6c495c0c9188 " + BALANCER + " arn:aws:elasticloadbalancing:eu-west-1:000000000000:"
        'targetgroup/pages/73e2d6bc24d8a067 "Root=1-58337281-1d84f3d73c47ec4e58577259" "SITE" "-" 0 {utc} "forward"'
        ' "-" "-" "10.0.0.1:80" "{status}" "-" "-" TID_1234abcd5678ef90'
    ),
    "S3": Writer(
        "0123456789abcdef" * 4 + " SITE [{common_utc}] {address} - 3E57427F3E000000 WEBSITE.{method}.OBJECT key"
        ' "{method} {url} HTTP/1.1" {status} - {bytes} {bytes} {millis} 1 "{referrer}" "{agent}" -'
        " s9lzHYrFp76ZVxRcpX9+5cjAnEH2ROuNkd2BHfIa6UkFVdtjf5mKR3= - - - SITE - - -"
    ),
    "Squid": Writer(
        "{epoch} {padded_millis} {address} TCP_MISS/{status} {bytes} {method} http://SITE{url} - HIER_DIRECT/192.0.2.80"
        " text/html"
    ),
    "IIS W3C": Writer(
        "{date} {clock} 10.0.0.4 {method} {path} {query} 443 - {address} {plus_agent} {referrer} {status} 0 0 {millis}",
        f"#Software: Microsoft Internet Information Services 10.0\n#Fields: {IIS_FIELDS}\n",
    ),
    "CloudFront": Writer(
        "{date} {clock} FRA56-P3 {bytes} {address} {method} d111111abcdef8.cloudfront.net {path} {status} {referrer}"
        " {percent_agent} {query} - Hit SOX4xwn4XV6Q4rgb7XiVGOHms_BGlTAC4KyHmureZmBNrjGdRLiNIQ== SITE https 23"
        " {seconds} - TLSv1.3 TLS_AES_128_GCM_SHA256 Hit HTTP/2.0 - - 41200 0.001 Hit - 78 - -".replace(" ", "\t"),
        f"#Version: 1.0\n#Fields: {CLOUDFRONT_FIELDS}\n",
    ),
    "nginx JSON": Writer(
        json_line(
            '<"time_iso8601":"{iso}","remote_addr":"{address}","remote_user":"","host":"SITE","request":"{method} {url}'
            ' HTTP/1.1","status":"{status}","body_bytes_sent":"{bytes}","request_time":"{seconds}",'
            '"http_referer":"{referrer}","http_user_agent":"{agent}","http_x_forwarded_for":"">'
        )
    ),
    "Caddy": Writer(
        json_line(
            '<"level":"info","ts":{epoch},"logger":"http.log.access","msg":"handled request","request":<"remote_ip":'
            '"{address}","remote_port":"41200","client_ip":"{address}","proto":"HTTP/2.0","method":"{method}","host":'
            '"SITE","uri":"{go_url}","headers":<"User-Agent":["{agent}"],"Referer":["{referrer}"],"Accept-Encoding":'
            '["gzip, br"]>,"tls":<"resumed":false,"version":772,"cipher_suite":4865,"proto":"h2","server_name":"SITE">>,'
            '"bytes_read":0,"user_id":"","duration":{seconds},"size":{bytes},"status":{status},"resp_headers":'
            '<"Server":["Caddy"]>>'
        )
    ),
    "Traefik JSON": Writer(
        json_line(
            '<"ClientAddr":"{address}:41200","ClientHost":"{address}","ClientPort":"41200","ClientUsername":"-",'
            '"DownstreamContentSize":{bytes},"DownstreamStatus":{status},"Duration":{millis}000000,"OriginStatus":200,'
            '"RequestAddr":"SITE","RequestHost":"SITE","RequestMethod":"{method}","RequestPath":"{go_url}",'
            '"RequestProtocol":"HTTP/2.0","RouterName":"shop@docker","StartLocal":"{iso}","StartUTC":"{utc}",'
            '"level":"info","msg":"","request_Referer":"{referrer}","request_User-Agent":"{agent}","time":"{utc}">'
        ).replace(":{millis}000000", ":{nanos}")
    ),
    "Cloudflare": Writer(
        json_line(
            '<"ClientIP":"{address}","ClientRequestHost":"SITE","ClientRequestMethod":"{method}","ClientRequestReferer":'
            '"{referrer}","ClientRequestURI":"{url}","ClientRequestUserAgent":"{agent}","EdgeEndTimestamp":{epoch_nanos},'
            '"EdgeResponseBytes":{bytes},"EdgeResponseStatus":{status},"EdgeStartTimestamp":{epoch_nanos},'
            '"RayID":"a76ae6eef6d5b583">'
        )
    ),
    "Google Cloud": Writer(
        json_line(
            '<"httpRequest":<"latency":"{seconds}s","referer":"{referrer}","remoteIp":"{address}","requestMethod":'
            '"{method}","requestSize":"323","requestUrl":"https://SITE{url}","responseSize":"{bytes}","serverIp":'
            '"10.132.0.9","status":{status},"userAgent":"{agent}">,"insertId":"3e4e60823287b8","jsonPayload":'
            '<"statusDetails":"response_sent_by_backend">,"logName":"projects/shop/logs/requests","receiveTimestamp":'
            '"2030-01-01T00:00:00.1Z","resource":<"type":"http_load_balancer">,"severity":"INFO","timestamp":"{utc}">'
        )
    ),
    "Combined in syslog": Writer("{syslog} web1 nginx[2207]: " + COMBINED, detected="Combined"),
    "Combined in Compose": Writer("web-1  | " + COMBINED, detected="Combined"),
    "Combined in json-file": Writer(
        '{{"log":"' + COMBINED.replace('"', '\\"') + '\\n","stream":"stdout","time":"{utc}"}}', detected="Combined"
    ),
    "Apache LogFormat": Writer(
        '{spaced}|{status}|{address}|{method}|{path}|{marked_query}|{millis}|{bytes}|"{agent}"|"{referrer}"',
        detected="the given format",
        format='%{%Y-%m-%d %H:%M:%S %z}t|%>s|%a|%m|%U|%q|%{ms}T|%B|"%{User-Agent}i"|"%{Referer}i"',
    ),
    "nginx log_format": Writer(
        '{iso} code={status} peer={address} {method} "{url}" {seconds}s "{referrer}" "{agent}"',
        detected="the given format",
        format='$time_iso8601 code=$status peer=$remote_addr $request_method "$request_uri" ${request_time}s'
        ' "$http_referer" "$http_user_agent"',
    ),
}
ESCAPED = COMBINED.replace('"', '\\"')
ENVOY = '[{utc}] "{method} {url} HTTP/2" {status} - MORE0 {bytes} {millis} 4 "{address}" "{agent}" "84961386-6d84-929d" "SITE" "10.0.0.9:80"'
ROUTER = (
    'at=info method={method} path="{url}" host=SITE request_id=8601b555-6a83-4c12 fwd="{address}" dyno=web.1'
    " connect=1ms service={millis}ms status={status} bytes={bytes} protocol=https"
)
UVICORN = 'INFO:     {address}:41200 - "{method} {url} HTTP/1.1" {status} OK'
WORKED_OUT = "a layout that was worked out"
WRITERS |= {
    "Nginx Proxy Manager": Writer(
        '[{local}] - {status} {status} - {method} https SITE "{url}" [Client {address}] [Length {bytes}] [Gzip 3.21]'
        ' [Sent-to 172.18.0.5] "{agent}" "{referrer}"'
    ),
    "Nginx Proxy Manager, standard": Writer(
        '[{local}] {status} - {method} https SITE "{url}" [Client {address}] [Length {bytes}] [Gzip -] "{agent}" "{referrer}"',
        detected="Nginx Proxy Manager",
    ),
    "lighttpd": Writer(COMBINED.replace(" - - ", " SITE - ")),
    "OpenLiteSpeed": Writer(f'"{COMBINED}"', detected="Combined"),
    "Combined in German": Writer(COMBINED.replace("{local}", "{german}"), detected="Combined"),
    "Caddy's console": Writer(
        "{slashed}\t\x1b[34mINFO\x1b[0m\thttp.log.access.log0\thandled request\t{{"
        + WRITERS["Caddy"].template.partition('"handled request",')[2],
        detected="Caddy",
    ),
    "Envoy": Writer(ENVOY.replace("MORE", "")),
    "Istio": Writer(
        ENVOY.replace("MORE", 'via_upstream - "-" ')
        + " outbound|80||shop.default.svc.cluster.local 10.44.1.23:37652 10.0.45.184:80 {address}:41200 - default"
    ),
    "Envoy JSON": Writer(
        json_line(
            '<"authority":"SITE","bytes_received":0,"bytes_sent":{bytes},"downstream_local_address":"10.0.45.184:80",'
            '"downstream_remote_address":"{address}:41200","duration":{millis},"method":"{method}","path":"{url}",'
            '"protocol":"HTTP/2","response_code":{status},"response_flags":"-","start_time":"{utc}",'
            '"upstream_host":"10.0.0.9:80","user_agent":"{agent}","x_forwarded_for":null>'
        )
    ),
    "Heroku": Writer("{utc} heroku[router]: " + ROUTER),
    "Heroku in a drain": Writer("277 <158>1 {utc} host heroku router - " + ROUTER, detected="Heroku"),
    "Fastly": Writer(
        json_line(
            '< "timestamp": "{iso}", "client_ip": "{address}", "geo_country": "france", "geo_city": "paris", "host":'
            ' "SITE", "url": "{url}", "request_method": "{method}", "request_protocol": "HTTP/2", "request_referer":'
            ' "{referrer}", "request_user_agent": "{agent}", "response_state": "HIT", "response_status": {status},'
            ' "response_reason": "OK", "response_body_size": {bytes}, "fastly_is_edge": true >'
        )
    ),
    "Vercel": Writer(
        json_line(
            '<"id":"1573817187330377","deploymentId":"dpl_233NRGRjVZX1","source":"lambda","host":"shop.vercel.app",'
            '"timestamp":1573817187330,"path":"/[slug]","requestId":"r{number}","proxy":<"timestamp":{epoch_millis},'
            '"method":"{method}","host":"SITE","path":"{url}","userAgent":["{agent}"],"referer":"{referrer}",'
            '"region":"fra1","statusCode":{status},"clientIp":"{address}","responseByteSize":{bytes}>>'
        )
    ),
    "Netlify": Writer(
        json_line(
            '<"account_id":"5f1","client_ip":"{address}","country":"FR","deploy_id":"6153","duration":{millis},'
            '"log_type":"traffic","method":"{method}","referrer":"{referrer}","request_size":512,"response_size":'
            '{bytes},"site_id":"9a1","status_code":{status},"timestamp":"{utc}","url":"https://SITE{url}","user_agent":"{agent}">'
        )
    ),
    "Azure Front Door": Writer(
        json_line(
            '< "time": "{utc}", "category": "FrontDoorAccessLog", "properties": < "trackingReference":"0n4crXgAAAACn",'
            '"httpMethod":"{method}","httpVersion":"2.0.0.0","requestUri":"https://SITE:443{url}","requestBytes":"710",'
            '"responseBytes":"{bytes}","userAgent":"{agent}","clientIp":"{address}","socketIp":"10.0.0.9",'
            '"timeTaken":"{seconds}","httpStatusCode":"{status}","referer":"{referrer}">>'
        )
    ),
    "CloudFront JSON": Writer(
        json_line(
            '<"date":"{date}","time":"{clock}","x-edge-location":"FRA56-P1","sc-bytes":"{bytes}","c-ip":"{address}",'
            '"cs-method":"{method}","cs(Host)":"d111111abcdef8.cloudfront.net","cs-uri-stem":"{path}","sc-status":'
            '"{status}","cs(Referer)":"{referrer}","cs(User-Agent)":"{percent_agent}","cs-uri-query":"{query}",'
            '"x-host-header":"SITE","time-taken":"{seconds}">'
        )
    ),
    "Apache JSON": Writer(
        json_line(
            '< "time":"{utc}", "process":"{micros}", "filename":"-", "remoteIP":"{address}", "host":"SITE", "request":'
            '"{path}", "query":"{marked_query}", "method":"{method}", "status":"{status}", "userAgent":"{agent}",'
            ' "referer":"{referrer}" >'
        )
    ),
    "logfmt": Writer(
        'time={iso} client={address} method={method} uri="{url}" status={status} bytes={bytes} duration={millis}ms'
        ' referer="{referrer}" user_agent="{agent}"'
    ),
    "LTSV": Writer(
        "time:[{local}]\thost:{address}\treq:{method} {url} HTTP/1.1\tstatus:{status}\tsize:{bytes}\treferer:{referrer}"
        "\tua:{agent}\treqtime:{seconds}\tvhost:SITE"
    ),
    "Werkzeug": Writer('{address} - - [{python}] "{method} {url} HTTP/1.1" {status} -'),
    "uvicorn": Writer("{utc} " + UVICORN),
    "uvicorn in journald": Writer(
        '{{"__REALTIME_TIMESTAMP":"{epoch_millis}000","MESSAGE":"' + UVICORN.replace('"', '\\"') + '"}}',
        detected="uvicorn",
    ),
    "Squid without its type": Writer(WRITERS["Squid"].template.removesuffix(" text/html"), detected="Squid"),
    "W3C": Writer(
        '{date} {clock} {address} {method} {url} {status} {bytes} {seconds} "{agent}"',
        "#Fields: date time c-ip cs-method cs-uri sc-status bytes time-taken cs(User-Agent)\n",
    ),
    "Unknown, spaced": Writer(COMMON + ' 7794 0 "{referrer}" "{agent}"', detected=WORKED_OUT),
    "Unknown, with bars": Writer(
        "{spaced}|10.0.0.4|{status}|{address}|{method}|{url}|{millis}ms|{referrer}|{agent}", detected=WORKED_OUT
    ),
}
WRITERS |= {
    f"Combined in {wrapper}": Writer(template, header, "Combined")
    for wrapper, (template, header) in {
        "Kubernetes": ("{utc} stdout F " + COMBINED, ""),
        "journald": ('{{"PRIORITY":"6","MESSAGE":"' + ESCAPED + '","__REALTIME_TIMESTAMP":"{epoch_millis}000"}}', ""),
        "CloudWatch's CSV": (
            '{date} {clock}.000,"' + COMBINED.replace('"', '""') + '",i-0abc',
            "@timestamp,@message,@logStream\n",
        ),
        "Loki": ('{utc} {{job="nginx", host="web1"}} ' + COMBINED, ""),
        "Kibana's JSON": ('{{"_index":"logs","_source":{{"@timestamp":"{utc}","message":"' + ESCAPED + '"}}}}', ""),
    }.items()
}
EVENT_WRITERS = {
    "event table": Writer("{address},{utc},https://SITE{url}", "user_id,timestamp,url\n"),
    "JSON Lines events": Writer(json_line('<"user_id":"{address}","timestamp":"{utc}","url":"https://SITE{url}">')),
}


def _fields():
    time, url, agent = pl.col("time"), pl.col("url"), pl.col("agent")
    local, millis = time.dt.convert_time_zone("Europe/Berlin"), (pl.col("seconds") * 1000).round().cast(pl.Int64)
    query = url.str.extract(r"\?(.*)")
    return {
        "local": local.dt.strftime("%d/%b/%Y:%H:%M:%S %z"),
        "german": local.dt.strftime("%d/%b/%Y:%H:%M:%S %z").str.replace("Mar", "Mär"),
        "python": time.dt.strftime("%d/%b/%Y %T"),
        "slashed": time.dt.strftime("%Y/%m/%d %T%.3f"),
        "epoch_millis": time.dt.epoch("ms"),
        "micros": millis * 1_000,
        "number": pl.int_range(pl.len()),
        "spaced": local.dt.strftime("%F %T %z"),
        "iso": local.dt.strftime("%FT%T%:z"),
        "utc": time.dt.strftime("%FT%T%.6fZ"),
        "common_utc": time.dt.strftime("%d/%b/%Y:%H:%M:%S %z"),
        "haproxy": time.dt.strftime("%d/%b/%Y:%H:%M:%S%.3f"),
        "syslog": time.dt.strftime("%b %e %T"),
        "date": time.dt.strftime("%F"),
        "clock": time.dt.strftime("%T"),
        "epoch": time.dt.strftime("%s%.3f"),
        "epoch_nanos": time.dt.epoch("ns"),
        "seconds": (millis / 1000).cast(pl.Decimal(9, 3)),
        "millis": millis,
        "nanos": millis * 1_000_000,
        "padded_millis": millis.cast(pl.String).str.pad_start(6),
        "path": url.str.replace(r"\?.*", ""),
        "query": query.fill_null("-"),
        "marked_query": ("?" + query).fill_null(""),
        "go_url": url.str.replace_all("&", "\\u0026", literal=True),
        "referrer": pl.col("referrer").fill_null("-"),
        "plus_agent": agent.str.replace_all(" ", "+"),
        "percent_agent": agent.str.replace_all(" ", "%20"),
    }


def written(requests, writer):
    """The lines for a table such as the simulator's `requests()`, without the header."""
    fields, parts = _fields(), []
    for literal, name, _, _ in string.Formatter().parse(writer.template.replace("SITE", SITE)):
        parts += [pl.lit(literal)] + ([fields.get(name, pl.col(name))] if name else [])
    return requests.select(pl.concat_str(parts)).to_series()


def write(path, lines, header=""):
    with path.open("wb") as file:
        file.write(header.encode())
        pl.DataFrame({"text": lines}, {"text": pl.String}).write_csv(file, include_header=False, quote_style="never")
    return path
