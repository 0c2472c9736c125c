"""Where visits come from."""

from trodden import patterns
from trodden.report.blocks import Findings, Text, beside
from trodden.report.sections.breakdowns import breakdown
from trodden.report.study import Study


def find(study: Study) -> Findings:
    study.require_visits()
    files = {f"{by}s": study.stats(by, brief=study.site.live) for by in ("source", "campaign")}
    if not study.has("source"):
        remedy = " The Combined log format would show where people come from." * patterns.records_failures(
            study.sessions
        )
        return Findings([Text(f"This input has no referrers or campaign tags.{remedy}", "empty")], files)
    channels = breakdown(study, "channel", "channels", "Channels", wide=True)
    referrers = breakdown(study, "referrer", "referrers", "Referring pages")
    blocks = [
        channels,
        breakdown(study, "source", "sources", "Sources", wide=True),
        breakdown(study, "campaign", "campaigns", "Campaigns", wide=True),
        beside(referrers, breakdown(study, "medium", "mediums", "Mediums")),
    ]
    return Findings(blocks, files | {"channels": channels.frame, "referrers": referrers.frame})
