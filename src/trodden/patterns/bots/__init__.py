"""What crawlers take, what they cost, and what they send back."""

from trodden.patterns.bots.advice import Finding, findings
from trodden.patterns.bots.ai import ai_operators, ai_pages
from trodden.patterns.bots.api import bots
from trodden.patterns.bots.load import BOT_DIMENSIONS, bot_trends, swarms
from trodden.patterns.bots.robots_txt import Proposal, disobeying, propose_robots_txt
from trodden.patterns.bots.search import crawl_errors, redirect_chains, search_engines, uncrawled_pages, unfetched_urls

__all__ = [
    "BOT_DIMENSIONS",
    "Finding",
    "Proposal",
    "ai_operators",
    "ai_pages",
    "bot_trends",
    "bots",
    "crawl_errors",
    "disobeying",
    "findings",
    "propose_robots_txt",
    "redirect_chains",
    "search_engines",
    "swarms",
    "uncrawled_pages",
    "unfetched_urls",
]
