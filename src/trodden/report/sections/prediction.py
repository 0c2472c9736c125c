"""How well the next page can be foretold, and what prefetching it would save and waste."""

import polars as pl
from markupsafe import Markup

from trodden.predict import Evaluation, Prefetch, outlook
from trodden.report import words
from trodden.report.drawing import charts
from trodden.report.drawing.blocks import Column, aside, beside, figures, sentence, table
from trodden.report.section import Action, Findings, Study

_GUESSERS = {
    "network": "The whole visit so far",
    "cluster-network": "The visit's cluster",
    "markov": "The last page only",
    "popularity": "Popularity only",
}
_WORTH_SHARE, _WORTH_CLICKS = 0.1, 30


def find(study: Study) -> Findings:
    ahead, found = outlook(study.sessions, study.random_state), Findings([])
    if ahead.prefetch:
        found.blocks += draw_prefetch(ahead.prefetch)
        found.tables["prefetch"] = ahead.prefetch.rules
        found.actions += _prefetch(ahead.prefetch, study)
    if ahead.evaluation:
        found.blocks += draw_evaluation(ahead.evaluation)
        found.tables |= {"accuracy": ahead.evaluation.accuracy, "learning_curve": ahead.evaluation.learning_curve}
        found.method = (
            "Where there are clicks enough, counts propose pages and a small feed-forward network ranks them. The "
            "baselines are a first-order Markov chain and popularity. All are tested on the last fifth of the visits."
        )
    found.blocks.append(aside(" ".join(ahead.notes)))
    return found


def draw_prefetch(plan: Prefetch) -> list[Markup]:
    replay = plan.replay
    if plan.rules.is_empty():
        return [aside(" ".join(plan.notes) or "No page is followed by another surely enough to prefetch it.")]
    waste = (
        ("unused prefetches for each page view", words.number(replay.wasted_share))
        if replay.wasted_per_view is None
        else ("wasted for each page view", words.size(replay.wasted_per_view))
    )
    listing = table(
        "What to prefetch",
        plan.rules,
        Column("page", "On this page", "page"),
        Column("url", "Fetch ahead", "url"),
        Column("probability", "Opened next", "share"),
        Column("clicks", "Clicks"),
        Column("bytes", "Size", "size"),
        note="The command “trodden prefetch” writes these as rules for browsers, with a script to add to the site.",
        bars="clicks",
    )
    lead = f"A browser can fetch the likely next page before the click. On the last {replay.sessions:,} visits:"
    gains = figures([("of clicks would find their page waiting", words.share(replay.covered_share)), waste])
    return [sentence(lead), gains, listing, *map(aside, plan.notes)]


def draw_evaluation(evaluation: Evaluation) -> list[Markup]:
    named = pl.col("method").replace(_GUESSERS)
    scores = table(
        "How often the next page is guessed",
        evaluation.accuracy.with_columns(named),
        Column("method", "Going by", "text"),
        Column("hit_at_1", "1 guess", "share"),
        Column("hit_at_3", "3 guesses", "share"),
        Column("hit_at_10", "10 guesses", "share"),
        note=f"On {words.counted(evaluation.test_clicks, 'later click')} that played no part in the learning.",
    )
    series = evaluation.learning_curve.group_by(named, maintain_order=True).agg("sessions", "hit_at_1")
    sizes = [words.count(size) for size in series["sessions"][0]]
    note = "Right first guesses, by the number of visits learnt from."
    curve = charts.lines(
        "More visits, better guesses?", sizes, dict(series["method", "hit_at_1"].rows()), "{:.0%}".format, note
    )
    return [beside(scores, curve) if len(sizes) > 1 else scores]


def _prefetch(plan: Prefetch, study: Study) -> list[Action]:
    replay = plan.replay
    if replay.covered_share < _WORTH_SHARE or replay.covered < _WORTH_CLICKS:
        return []
    waste = f", at a cost of {words.size(replay.wasted_per_view)} a view" if replay.wasted_per_view else ""
    evidence = f"In a replay, {words.share(replay.covered_share)} of clicks found their page waiting{waste}."
    # The replay covers only the last visits, and other actions count people over the whole log.
    people = words.roughly(study.sessions.views["visitor"].n_unique() * replay.people / replay.sessions)
    return [Action("Prefetch the likely next pages", evidence, people, "prediction", estimated=True)]
