"""Long work, run in the background with its progress, notes and warnings kept for whoever asks."""

import asyncio
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from embedstore.errors import NotFoundError
from embedstore.feedback import Advance, Reporter, kind_of, reporting_to
from embedstore.io.privacy import hide_in_message
from embedstore.server.limits import Limits
from embedstore.server.responses import BusyError, Problem, explain
from embedstore.spelling import front_end, spelled_for
from embedstore.storage.cancelling import Cancellation, Cancelled

T = TypeVar("T")
State = Literal["queued", "running", "done", "failed", "cancelled"]
_MESSAGES_KEPT = 200


class Message(BaseModel):
    number: int
    level: Literal["note", "warning"]
    text: str
    kind: str | None = Field(None, description="A fixed word for messages that a program may want to recognise.")


class Progress(BaseModel):
    description: str
    done: int
    total: int | None


class Job(BaseModel, Generic[T]):
    id: str
    kind: str
    title: str = Field("", description="What it works on, for a list of jobs.")
    state: State
    created: float = Field(description="Seconds since 1970.")
    cancellable: bool = Field(False, description="False once it has ended, is stopping, or has changed a dataset.")
    stopping: bool = Field(False, description="It was cancelled, and has not stopped yet. It will save nothing.")
    progress: list[Progress] = Field(description="The steps under way, outermost first.")
    messages: list[Message]
    result: T | None = Field(description="Set once the state is `done`.")
    error: Problem | None = Field(description="Set once the state is `failed`.")


class Recorder(Reporter):
    """Collects the feedback of one request or job."""

    def __init__(self, store_path: str) -> None:
        self._store_path = store_path
        self.messages: deque[Message] = deque(maxlen=_MESSAGES_KEPT)
        self.steps: list[Progress] = []
        self.cancellation = Cancellation()

    def note(self, message: str) -> None:
        self._add("note", message)

    def warn(self, message: str) -> None:
        self._add("warning", message)

    def _add(self, level: Literal["note", "warning"], text: str) -> None:
        shown, earlier = hide_in_message(text, self._store_path), list(self.messages)
        if all(message.text != shown for message in earlier):
            number = earlier[-1].number + 1 if earlier else 0
            self.messages.append(Message(number=number, level=level, text=shown, kind=kind_of(text)))

    @contextmanager
    def progress(self, description: str, total: int | None) -> Iterator[Advance]:
        step = Progress(description=hide_in_message(description, self._store_path), done=0, total=total)

        def advance(steps: int) -> None:
            self.cancellation.check()
            step.done += int(steps)

        self.cancellation.check()
        self.steps = [*self.steps, step]
        try:
            yield advance
        finally:
            self.steps = [other for other in self.steps if other is not step]


class _Task:
    def __init__(self, kind: str, title: str, store_path: str) -> None:
        self._store_path, self.recorder = store_path, Recorder(store_path)
        self.job = Job[Any](
            id=uuid.uuid4().hex,
            kind=kind,
            title=title,
            cancellable=True,
            stopping=False,
            state="queued",
            created=time.time(),
            progress=[],
            messages=[],
            result=None,
            error=None,
        )
        self.future: Future[None] = Future()
        self._front_end = front_end()  # of the request that starts the job

    @property
    def finished(self) -> bool:
        return self.job.state not in ("queued", "running")

    def _update(self, **changes: Any) -> None:
        self.job = self.job.model_copy(update=changes)  # in one step, so that no reader sees "done" without a result

    def run(self, work: Callable[[], Any]) -> None:
        self._update(state="running")
        with reporting_to(self.recorder), spelled_for(self._front_end):
            try:
                with self.recorder.cancellation.covering():
                    result = work()
            except Cancelled:
                self._update(state="cancelled")
            except Exception as error:
                self._update(state="failed", error=explain(error, self._store_path)[1])
            else:
                self._update(state="done", result=result)

    def cancel(self) -> None:
        self.recorder.cancellation.request()
        if self.future.cancel():
            self._update(state="cancelled")

    def snapshot(self) -> Job[Any]:
        job = self.job  # first, so that a finished job comes with all its messages
        cancellation, unfinished = self.recorder.cancellation, job.state in ("queued", "running")
        return job.model_copy(
            update={
                "progress": self.recorder.steps,
                "messages": list(self.recorder.messages),
                "cancellable": unfinished and cancellation.possible and not cancellation.requested,
                "stopping": unfinished and cancellation.requested,
            }
        )


class Jobs:
    def __init__(self, limits: Limits, store_path: str) -> None:
        self._limits, self._store_path = limits, store_path
        self._pool = ThreadPoolExecutor(limits.running_jobs, "job")
        self._tasks: dict[str, _Task] = {}
        self._lock = threading.Lock()

    def submit(self, kind: str, work: Callable[[], T], title: str = "") -> Job[T]:
        """Queue `work`, whose result must be plain data, a dataclass or a pydantic model."""
        with self._lock:
            finished = [key for key, task in self._tasks.items() if task.finished]
            if len(self._tasks) - len(finished) >= self._limits.queued_jobs:
                raise BusyError(f"{self._limits.queued_jobs} jobs are unfinished, which is the limit. Try again later.")
            for key in finished[: -self._limits.remembered_jobs]:
                del self._tasks[key]
            task = _Task(kind, title, self._store_path)
            queued = task.snapshot()
            task.future = self._pool.submit(task.run, work)
            self._tasks[queued.id] = task
        return queued

    def all(self) -> list[Job[Any]]:
        """Newest first, without their results."""
        with self._lock:
            return [task.snapshot().model_copy(update={"result": None}) for task in reversed(self._tasks.values())]

    async def get(self, id: str, wait: float = 0) -> Job[Any]:
        """The job as soon as it ends, or as it stands after `wait` seconds."""
        task = self._task(id)
        if wait and not task.finished:
            await asyncio.wait([asyncio.wrap_future(task.future)], timeout=wait)
        return task.snapshot()

    def cancel(self, id: str) -> Job[Any]:
        """A running job stops when it next reports progress or saves, and what it has saved is taken back."""
        task = self._task(id)
        task.cancel()
        return task.snapshot()

    def close(self) -> None:
        with self._lock:
            for task in self._tasks.values():
                task.cancel()
        self._pool.shutdown()

    def _task(self, id: str) -> _Task:
        if (task := self._tasks.get(id)) is None:
            raise NotFoundError("There is no such job. Jobs are forgotten when the server restarts, so start it again.")
        return task
