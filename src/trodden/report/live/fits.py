"""Sections that fit a model, run one at a time beside the requests."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from trodden import progress
from trodden.report.blocks import Findings, Fitting
from trodden.report.question import Question
from trodden.report.screens import Section
from trodden.report.study import Site, Study

_MOST_KEPT = 40
_FRESH_SECONDS = 60
_PATIENCE_SECONDS = 0.05


@dataclass
class _Fit:
    job: "Future[Findings]"
    site_id: int
    begun: float
    before: Findings | None


class Fits:
    """While the log grows, a model is fitted again at most once a minute, and the last one is shown meanwhile."""

    def __init__(self, on_done: Callable[[Section, Findings], None]) -> None:
        self._fits: dict[tuple[Section, Question], _Fit] = {}
        self._lock, self._on_done = threading.Lock(), on_done
        self._pool = ThreadPoolExecutor(1)
        self._worker = self._pool.submit(threading.get_ident).result()
        self._progress = Fitting("Waiting", None)
        progress.listeners.append(self._listen)

    def close(self) -> None:
        progress.listeners.remove(self._listen)
        self._pool.shutdown(wait=False, cancel_futures=True)

    def findings(
        self, section: Section, site: Site, question: Question, patience: float = _PATIENCE_SECONDS
    ) -> Findings:
        with self._lock:
            fit = self._fits.pop((section, question), None)
            is_old = (
                fit and fit.job.done() and fit.site_id != id(site) and time.monotonic() - fit.begun > _FRESH_SECONDS
            )
            if not fit or is_old:
                job = self._pool.submit(self._run, section, Study(site, question))
                job.add_done_callback(lambda job: job.cancelled() or self._on_done(section, job.result()))
                fit = _Fit(job, id(site), time.monotonic(), fit.job.result() if fit else None)
            self._fits[section, question] = fit
            for key in list(self._fits)[:-_MOST_KEPT]:
                self._fits.pop(key).job.cancel()
        if wait([fit.job], 0 if fit.before else patience).done and not fit.job.cancelled():
            return fit.job.result()
        waiting = Fitting(f"{section.title}: waiting for another model", None)
        return fit.before or Findings([self._progress if fit.job.running() else waiting])

    def _run(self, section: Section, study: Study) -> Findings:
        self._progress = Fitting(f"{section.title}: fitting the model", None)
        return section.attempt(study)

    def _listen(self, activity: str, done: float | None) -> None:
        if threading.get_ident() == self._worker:
            self._progress = Fitting(activity, done)
