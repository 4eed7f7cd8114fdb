"""What a benchmark gives measure.py: a module of benchmarks has a dict of steps, called STEPS."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from driver.results import Row


@dataclass(frozen=True)
class Settings:
    # The folder that has the C++ benchmark programs.
    programs: Path
    # The forms, such as "autotuned", that a comparison with peers leaves out.
    without: frozenset[str] = frozenset()

    def kept(self, *forms: str) -> list[str]:
        return [form for form in forms if form not in self.without]


@dataclass(frozen=True)
class Step:
    """A benchmark in cases, each of which is scheduled and saved by itself."""

    cases: Sequence[str]
    # Checks and times a case, while nothing else runs on the machine.
    measure: Callable[[str, Settings], Iterable[Row]]
    # Compiles a case while other cases compile. The same process measures the case later.
    prepare: Callable[[str, Settings], object] | None = None
    # Whether each case needs a process that runs no other case.
    is_isolated: bool = False
