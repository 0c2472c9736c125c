"""Hosts that a browser calls without its user choosing to: advertising, tracking, content delivery and upkeep."""

import polars as pl

_ADVERTISING = """
    2mdn.net 33across.com 3lift.com adform.net adnxs.com adroll.com adsafeprotected.com adsrvr.org adtech.de
    adtrafficquality.google advertising.com amazon-adsystem.com applovin.com atdmt.com bidswitch.net casalemedia.com
    contextweb.com criteo.com criteo.net doubleclick.net doubleverify.com flashtalking.com googleadservices.com
    googlesyndication.com googletagservices.com gumgum.com id5-sync.com indexww.com lijit.com mathtag.com media.net
    moatads.com openx.net outbrain.com pubmatic.com rubiconproject.com serving-sys.com sharethrough.com
    smartadserver.com spotxchange.com taboola.com teads.tv yieldmanager.com yieldmo.com zedo.com
"""
_TRACKING = """
    2o7.net addthis.com adobedtm.com agkn.com app-measurement.com appsflyer.com bluekai.com chartbeat.net clarity.ms
    cloudflareinsights.com cookielaw.org crashlytics.com crwdcntrl.net demdex.net everesttech.net exelator.com
    facebook.net google-analytics.com googletagmanager.com hotjar.io hs-analytics.net imrworldwide.com krxd.net
    mc.yandex.ru mxpnl.com nr-data.net omtrdc.net quantserve.com rlcdn.com scorecardresearch.com segment.io
    sharethis.com tapad.com tiqcdn.com bat.bing.com ingest.sentry.io
"""
_DELIVERY = """
    akamai.net akamaiedge.net akamaihd.net akamaized.net azureedge.net azurefd.net cdninstagram.com cloudfront.net
    cdnjs.cloudflare.com code.jquery.com ebayimg.com ebaystatic.com edgekey.net edgesuite.net fastly.net
    fontawesome.com ggpht.com githubassets.com githubusercontent.com googleapis.com googleusercontent.com
    googlevideo.com gravatar.com gstatic.com images-amazon.com jsdelivr.net llnwd.net media-amazon.com mzstatic.com
    nflximg.net nflxso.net nflxvideo.net pinimg.com redditmedia.com redditstatic.com s3.amazonaws.com
    ssl-images-amazon.com twimg.com typekit.net unpkg.com upload.wikimedia.org wp.com yimg.com ytimg.com
"""
_UPKEEP = """
    captive.apple.com data.microsoft.com detectportal.firefox.com gvt1.com gvt2.com lencr.org msftconnecttest.com
    msftncsi.com pki.goog push.apple.com services.mozilla.com update.microsoft.com windowsupdate.com
"""
_FIRST_LABELS = """
    ad ads adserver adservice adserving analytics assets beacon beacons crl img metrics ocsp pagead pixel
    securepubads smetrics static telemetry tracker tracking trk
"""


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(map(pl.escape_regex, words.split()))})"


def is_known_noise(host: pl.Expr) -> pl.Expr:
    return host.str.contains(rf"(?:^|\.){_any_of(_ADVERTISING + _TRACKING + _DELIVERY + _UPKEEP)}$")


def looks_like_noise(host: pl.Expr) -> pl.Expr:
    """Names such as `ads.example.com`, `img2.example.com`, `cdn-eu.example.com` and `examplecdn.net`."""
    return host.str.contains(rf"^{_any_of(_FIRST_LABELS)}-?\d*\.[^.]+\.[^.]|(?:^|\.)cdn[\d.-]|cdn\d*\.")
