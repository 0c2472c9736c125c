"""`trodden.explain`: how a URL or a visitor was judged, and on what evidence."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from trodden.errors import TroddenError
from trodden.ingest.bots import behaviour
from trodden.ingest.bots.signs import BOT_SCORE, PERSON_SCORE, SIGNS
from trodden.ingest.decisions import Decisions
from trodden.ingest.files.inputs import Input
from trodden.ingest.lines.addresses import Identities
from trodden.ingest.lines.page_names import Naming, split_urls
from trodden.ingest.lines.resource_types import kinds_of_urls, with_data_calls_as_pages
from trodden.ingest.pipeline import Evidence, examine
from trodden.ingest.reading import opened
from trodden.ingest.rules import Rules, checked
from trodden.ingest.site import usage
from trodden.ingest.site.corrections import corrected
from trodden.ingest.site.site_model import SiteModel
from trodden.ingest.site.url_roles import GROUNDS
from trodden.ingest.slices import slices
from trodden.ingest.verdicts import Verdicts, bot_names, not_a_person, not_a_view
from trodden.sessions.account import REASONS
from trodden.store.buckets import Bucket

_KINDS = {
    "page": "a page",
    "asset": "a part of a page",
    "icon": "an icon",
    "feed": "a feed",
    "admin": "an admin page",
    "background": "a background call",
    "robots_txt": "a file for bots",
    "speculative": "a prefetch, and a view where a later request names the page",
    "tunnel": "a tunnel",
    "script_post": "a script's post",
}
_MOST_FINDINGS = 20


class Finding(NamedTuple):
    subject: str
    verdict: str
    evidence: list[str]


@dataclass(frozen=True)
class Explanation:
    findings: list[Finding]

    def summary(self) -> dict[str, Any]:
        return {"findings": [each._asdict() for each in self.findings]}

    def __str__(self) -> str:
        blocks = ("\n  ".join([f"{each.subject}: {each.verdict}", *each.evidence]) for each in self.findings)
        return "\n\n".join(blocks)


def explain(*inputs: Input, page: str | None = None, client: str | None = None, **options: Any) -> Explanation:
    """Say how the URL `page`, or the visitors at the address `client`, were judged, and on what evidence.

    With neither, say what was learnt of the site, and which groups of disguised bots were found.
    The inputs and the other options are those of `read`.

        print(trodden.explain("access.log", page="/pricing"))
    """
    rules = Rules.of(checked(**options))
    if client is not None and (not client.strip() or "/" in client):
        raise TroddenError(f"--client takes one address as the log has it, such as 192.0.2.7, not {client!r}.")
    with opened(inputs, rules) as (buckets, _, key):
        evidence = examine(buckets, rules, key)
        findings = [] if page is None else _of_page(page, evidence, rules)
        if client is not None:
            address = Identities(key).of_peers(pl.Series([client.strip()]))["address"].item()
            lines = buckets.each(partial(_lines, address, evidence.decisions, rules), evidence.verdicts)
            findings += _of_client(client, pl.concat(lines), evidence)
    return Explanation(findings or [*_of_site(evidence.decisions), *_of_groups(evidence)])


def _of_page(url: str, evidence: Evidence, rules: Rules) -> list[Finding]:
    site, is_whole = evidence.decisions.site, url.startswith("/") or "/" in url.partition(".")[2] or "://" in url
    parts = with_data_calls_as_pages(split_urls(pl.Series([url if is_whole else f"/{url}"])))
    name = Naming(rules.options.keep_param, rules.options.keep_ids).name(parts)["page"].item()
    spelt = pl.col("page").cast(pl.String)
    forms = evidence.survey.usage.filter(spelt == name)
    forms = forms if forms.height else evidence.survey.usage.filter(spelt == name.lower())
    if forms.is_empty():
        guess = kinds_of_urls(parts).select(
            "kind", page=pl.lit(name, pl.Categorical), parameter=pl.lit(None, pl.Categorical), method=pl.lit("GET")
        )
        kind, first = site.kinds(guess).item(), guess["kind"].item()
        unseen = [] if first in ("asset", "icon") else ["No browser asked for it."]
        return [Finding(name, _KINDS[kind], [_ground(first, kind, None), *unseen])]
    forms = forms.with_columns(
        ruled=site.kinds(forms.with_columns(method=pl.when("is_post").then(pl.lit("POST")).otherwise(pl.lit("GET"))))
    )
    forms = forms.join(site.rulings, on=usage.FORM, how="left", nulls_equal=True)
    rows = forms.sort("fetches", "is_post", "parameter", "kind", descending=[True, False, False, False]).head(
        _MOST_FINDINGS
    )
    return [_of_form(row, site) for row in rows.iter_rows(named=True)]


def _of_form(form: dict[str, Any], site: SiteModel) -> Finding:
    kind, is_post = form["ruled"], form["is_post"]
    subject = "POST " * is_post + form["page"] + (f" with ?{form['parameter']}" if form["parameter"] else "")
    evidence = [_ground(form["kind"], kind, form)]
    if kind == "page" and form["page"] in site.routed:
        evidence.append("Its query selects its content: visits move between the values as they do between pages.")
    if kind == "page" and site.fetches_ahead:
        evidence.append("The site fetches pages ahead, so a fetch counts where a later request names it.")
    evidence += [f"{form[name]:,} {text}" for name, text in usage.COUNTS.items() if form[name] or name == "fetches"]
    is_form_post = is_post and kind in ("page", "background")
    return Finding(subject, "a person's post" if is_form_post else _KINDS[kind], evidence)


def _ground(first_guess: str, kind: str, form: dict[str, Any] | None) -> str:
    if form and form["learnt"] == kind:
        return f"{GROUNDS[form['ground']]} That was learnt from the URLs like {form['template']}"
    if kind != first_guess or (form and form["learnt"]):
        return "--as-page or --not-page says so."
    return "Its name or its logged headers suggest that, and nothing in the log speaks against it."


def _lines(address: int, decisions: Decisions, rules: Rules, bucket: Bucket, verdicts: Verdicts) -> pl.DataFrame:
    """How many of each of the address's visitors' lines got each reason."""
    own = replace(bucket, requests=bucket.requests.filter(pl.col("address") == pl.lit(address, pl.UInt64)))
    found = []
    for requests in slices(own, list(own.requests.collect_schema())):
        requests = corrected(requests, decisions.site, verdicts.corrections)
        requests = requests.with_columns(why=not_a_person(requests, verdicts, decisions, rules))
        requests = requests.with_columns(
            bot=bot_names(requests, verdicts), reason=pl.coalesce("why", not_a_view(rules))
        )
        keys = ("visitor", "browser", "browser_version", "os", "bot", "why", "reason")
        found.append(requests.group_by(keys).agg(pl.len(), pl.min("order")))
    return pl.concat(found)


def _of_client(client: str, lines: pl.DataFrame, evidence: Evidence) -> list[Finding]:
    if lines.is_empty():
        raise TroddenError(f"No line is from {client}. Behind a proxy, give the address that is in X-Forwarded-For.")
    visitors = lines.sort("order").partition_by("visitor", maintain_order=True)
    findings = [_of_visitor(client, each, evidence) for each in visitors[:_MOST_FINDINGS]]
    more = len(visitors) - len(findings)
    return [*findings, *[Finding(client, f"has {more:,} more agents", [])] * bool(more)]


def _of_visitor(client: str, lines: pl.DataFrame, evidence: Evidence) -> Finding:
    who = lines.row(0, named=True)
    agent = " ".join(str(who[name]) for name in ("browser", "browser_version", "os") if who[name]) or who["bot"]
    is_own = (pl.col("visitor") == pl.lit(who["visitor"], pl.UInt64)) & pl.col("is_weighed")
    weighed = pl.concat(evidence.weighing.visitors.each(lambda visitors: visitors.filter(is_own)))
    facts = []
    for row in weighed.iter_rows(named=True):
        terms = evidence.weighing.terms(weighed).row(0, named=True)
        facts += [f"{weight:+5.1f}  {SIGNS[name].text}" for name, weight in terms.items() if abs(weight) >= 0.05]
        facts.append(
            f"{row['score']:+5.1f}  in all. A bot has {BOT_SCORE:+} or more, a person {PERSON_SCORE:+} or less."
        )
        facts.append(
            "; ".join(f"{row[name]:,} {text}" for name, text in behaviour.COUNTS.items() if row[name]) or "No page view"
        )
    counts = lines.group_by("reason").agg(pl.sum("len")).sort("len", "reason", descending=[True, False])
    facts += [
        f"{REASONS.get(reason, 'Pages, before reloads are folded')}: {count:,}" for reason, count in counts.rows()
    ]
    if lines["why"].has_nulls():
        verdict = "undecided, and counted among people" if weighed["undecided"].any() else "a person"
        verdict = (
            verdict if lines["reason"].has_nulls() or weighed["views"].sum() else "not counted, having viewed no page"
        )
    else:
        verdict = f"a bot ({who['bot']})" if who["bot"] else "left out"
    return Finding(f"{client} as {agent}" if agent else client, verdict, facts)


def _of_site(decisions: Decisions) -> list[Finding]:
    site = decisions.site
    families = (
        site.rulings.group_by("template", "learnt", "ground").len().sort("len", "template", descending=[True, False])
    )
    facts = [
        "People load styles, scripts or images, so loading none is a sign of a bot."
        if decisions.asset_rule
        else "The log does not show that people load styles, scripts or images, so loading none is no sign of a bot.",
        *["Pages are fetched before they are clicked."] * site.fetches_ahead,
        *["Firefox fetches the next page unasked."] * decisions.firefox_prefetches,
        *(f"The query of {page} selects its content." for page in site.routed.sort().head(_MOST_FINDINGS)),
    ]
    return [
        Finding("The site", ", ".join(decisions.sites.own[:5]) or "not named in the log", facts),
        *(
            Finding(template, _KINDS[kind], [GROUNDS[ground], f"URLs: {count:,}"])
            for template, kind, ground, count in families.head(_MOST_FINDINGS).rows()
        ),
    ]


def _of_groups(evidence: Evidence) -> list[Finding]:
    groups = evidence.groups.select("bot", "evidence", "visitors").sort("visitors", "bot", descending=[True, False])
    return [
        Finding(name, f"{count:,} disguised bots" if count > 1 else "1 disguised bot", signs.split("; "))
        for name, signs, count in groups.rows()
    ]
