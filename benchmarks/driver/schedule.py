"""Compiles cases on all cores, then times them one at a time on the quiet machine."""

import dataclasses
import json
import queue
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from driver import worker
from driver.results import Row
from driver.step import Settings
from driver.worker import Case, Worker

MOST_SECONDS_TO_COMPILE = 240
MOST_SECONDS_TO_MEASURE = 90


class Schedule:
    """Keeps each case's rows in FOLDER/STEP/CASE.json, or in CASE.partial until it has them all."""

    def __init__(self, folder: Path, settings: Settings, jobs: int) -> None:
        self._folder, self._settings, self._jobs = folder, settings, jobs
        self._shared = [Worker() for _ in range(jobs)]
        # A case is measured by the worker that holds its compiled functions.
        self._owners: dict[Case, Worker] = {}
        self._unfinished: set[Case] = set()

    def _path(self, case: Case, suffix: str) -> Path:
        return self._folder / case.step / (case.name + suffix)

    def is_done(self, case: Case) -> bool:
        return self._path(case, ".json").exists()

    def is_ready(self, case: Case) -> bool:
        return not case.compiles or case in self._owners

    def rows(self, case: Case) -> list[Row]:
        paths = (self._path(case, suffix) for suffix in (".json", ".partial"))
        return next((json.loads(path.read_text()) for path in paths if path.exists()), [])

    def prepare(self, cases: Sequence[Case], deadline: float) -> dict[Case, float]:
        """Compiles the cases in order until the deadline, and returns the seconds of each."""
        idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for shared in self._shared:
            idle.put(shared)
        seconds = {}

        def prepare_one(case: Case) -> None:
            start = time.monotonic()
            if start >= deadline:
                return
            shared = idle.get()
            self._owners[case] = Worker() if case.is_isolated else shared
            limit = min(deadline, start + MOST_SECONDS_TO_COMPILE)
            error = self._attempt(case, limit, worker.prepare, self._settings)
            if error is not None:
                self._unfinished.add(case)
            seconds[case] = time.monotonic() - start
            idle.put(shared)

        with ThreadPoolExecutor(self._jobs) as threads:
            list(threads.map(prepare_one, [case for case in cases if not self.is_ready(case)]))
        return seconds

    def measure(self, case: Case, deadline: float) -> None:
        settings, partial = self._settings, self._path(case, ".partial")
        if case in self._unfinished:
            # Only autotuning is too slow to do now. A later run finishes the case.
            settings = dataclasses.replace(settings, without=settings.without | {"autotuned"})
        owner = self._owners.setdefault(case, Worker() if case.is_isolated else self._shared[0])
        limit = min(deadline, time.monotonic() + MOST_SECONDS_TO_MEASURE)
        error = self._attempt(case, limit, worker.measure, settings, partial)
        if error is None and case not in self._unfinished:
            partial.replace(self._path(case, ".json"))
        if case.is_isolated:
            owner.stop()

    def _attempt(
        self, case: Case, deadline: float, action: Callable[..., None], *arguments: object
    ) -> Exception | None:
        """Reports a failure and returns it, so that it costs no other case."""
        owner = self._owners[case]
        try:
            owner.call(deadline, action, case, *arguments)
        except Exception as error:
            # A worker's traceback arrives as the cause.
            details = str(error.__cause__ or repr(error))[-1200:]
            print(f"Cannot {action.__name__} {case.step}/{case.name}: {details}", flush=True)
            try:
                owner.call(time.monotonic() + 10, worker.check_health)
            except Exception:
                owner.stop()
            return error
        return None

    def close(self) -> None:
        with ThreadPoolExecutor(self._jobs) as threads:
            threads.map(Worker.stop, {*self._shared, *self._owners.values()})
