"""Several tasks over the same buckets, with their passes made together. A bucket is then opened once for them all."""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple

from trodden.allocator import release_freed_memory
from trodden.progress import announce
from trodden.sessions.bucketed import Bucketed, Mapped, Result, unchanged
from trodden.sessions.merging import Sum
from trodden.sessions.model import Sessions

Work = Callable[[Sessions], Any]


class _Outcome(NamedTuple):
    value: Any = None
    error: BaseException | None = None

    @classmethod
    def of(cls, call: Callable[..., Any], *given: Any) -> "_Outcome":
        try:
            return cls(call(*given))
        except Exception as error:
            return cls(error=error)

    def result(self) -> Any:
        if self.error:
            raise self.error
        return self.value


class _Task(threading.Thread):
    """A function that can be left in the middle of a pass. It runs only while `resume` waits for it."""

    def __init__(self, call: Callable[[], Any]) -> None:
        super().__init__(daemon=True)
        self.call, self.outcome = call, _Outcome()
        self.wants: Work | None = None
        """The work for which it awaits a new pass."""
        self.is_in_pass = False
        self._sum: Sum | None = None
        self._answers, self._pauses = SimpleQueue[_Outcome | None](), SimpleQueue[None]()

    def run(self) -> None:
        try:
            self.outcome = _Outcome(self.call())
        except BaseException as error:
            self.outcome = _Outcome(error=error)
        self.is_in_pass = False
        self._pauses.put(None)

    def begin(self) -> None:
        self.start()
        self._pauses.get()

    def resume(self, answer: _Outcome | None) -> None:
        """Hand over one bucket's outcome, or None when the pass is over."""
        if self._sum and answer is None:
            answer = _Outcome.of(self._sum.result)
        elif self._sum and answer and not answer.error:
            answer = _Outcome.of(self._sum.add, answer.value)
            if not answer.error:
                return
        self._sum = None
        self._answers.put(answer)
        self._pauses.get()

    def abandon(self) -> None:
        self._answers.put(_Outcome(error=SystemExit()))

    def total(self, count: Work) -> Any:
        """The adding is left to `resume`: an allocator keeps what each thread frees for that thread alone."""
        self._sum = Sum()
        return next(self.each(count))

    def each(self, work: Work) -> Iterator[Any]:
        self.wants, self.is_in_pass = work, False
        while True:
            self._pauses.put(None)
            if (answer := self._answers.get()) is None:
                return
            yield answer.result()


class Shared(Mapped):
    """Buckets over which the tasks given to `together` share their passes. So do views that are made of these."""

    def __init__(self, source: Bucketed) -> None:
        super().__init__(source, unchanged, len(source))

    def each(self, work: Callable[[Sessions], Result]) -> Iterator[Result]:
        task = threading.current_thread()
        return task.each(work) if isinstance(task, _Task) else self._source.each(work)

    def total(self, count: Callable[[Sessions], Result]) -> Result:
        task = threading.current_thread()
        return task.total(count) if isinstance(task, _Task) else self._source.total(count)

    def together(self, calls: Sequence[Callable[[], Result]], activity: str) -> list[Result]:
        """What each call returns. They take turns, so there are only as many passes as the most that one needs."""
        tasks = [_Task(call) for call in calls]
        try:
            for task in tasks:
                task.begin()
            while waiting := [task for task in tasks if task.wants]:
                announce(activity, 1 - len(waiting) / len(tasks))
                self._one_pass(waiting)
        finally:
            for task in tasks:
                task.abandon()
        return [task.outcome.result() for task in tasks]

    def _one_pass(self, tasks: list[_Task]) -> None:
        works = [task.wants for task in tasks if task.wants]
        for task in tasks:
            task.wants, task.is_in_pass = None, True
        for outcomes in self._source.each(partial(_outcomes, works)):
            for task, outcome in zip(tasks, outcomes, strict=True):
                if task.is_in_pass:
                    task.resume(outcome)
        for task in tasks:
            if task.is_in_pass:
                task.resume(None)
                release_freed_memory()


def _outcomes(works: list[Work], bucket: Sessions) -> list[_Outcome]:
    return [_Outcome.of(work, bucket) for work in works]
