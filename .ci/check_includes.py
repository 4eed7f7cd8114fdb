#!/usr/bin/env python3
"""Checks the direction of the includes between weft's folders, and names each line that is wrong.

Usage: check_includes.py [FILE...]

Files are named from the top of the checkout. With none, it checks every C++ file that git tracks.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# Each of these folders may include only itself and those before it.
LAYERS = (
    "include/weft/",
    "core/",
    "jit/",
    "backends/",
    "pipeline/",
    "kernels/",
    "fusion/",
    "api/",
)
# These headers are embedded for the run-time compilers, which can see no others.
DEVICE = "include/weft/device/"
# These headers are installed because the public ones need them, but users may not include them.
INSTALLED_PRIVATE = ("include/weft/backends/", "include/weft/detail/")

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def broken_rule(source: str, header: str) -> str | None:
    """Returns the rule that `source` breaks by including `header`, or None if it breaks none.

    >>> broken_rule("jit/a.cpp", "core/b.hpp")
    >>> broken_rule("jit/a.cpp", "backends/b.hpp")
    'jit/ may include only include/weft/, core/, jit/'
    >>> broken_rule("include/weft/a.hpp", "tests/b.hpp")
    'include/weft/ may include only include/weft/'
    >>> broken_rule("include/weft/device/map/a.hpp", "include/weft/device.hpp")
    'include/weft/device/ may include only itself'
    >>> broken_rule("python/src/a.cpp", "fusion/b.hpp")
    'python/src/ may include nothing from fusion/'
    >>> broken_rule("examples/a.cpp", "include/weft/weft.hpp")
    >>> broken_rule("examples/a.cpp", "include/weft/detail/b.hpp")
    'examples/ may include only itself and the public headers'
    """
    if source.startswith(DEVICE) and not header.startswith(DEVICE):
        return f"{DEVICE} may include only itself"
    for count, layer in enumerate(LAYERS, start=1):
        if source.startswith(layer) and not header.startswith(LAYERS[:count]):
            return f"{layer} may include only {', '.join(LAYERS[:count])}"
    if source.startswith("python/src/") and header.startswith("fusion/"):
        return "python/src/ may include nothing from fusion/"
    if source.startswith("examples/") and not header.startswith("examples/"):
        is_public = header.startswith("include/weft/") and not header.startswith(INSTALLED_PRIVATE)
        if not is_public:
            return "examples/ may include only itself and the public headers"
    return None


def included_headers(source: Path) -> Iterator[tuple[int, str]]:
    """Yields the line number and the path of each of weft's files that `source` includes."""
    for number, line in enumerate(source.read_text(encoding="utf-8").splitlines(), start=1):
        if match := INCLUDE.match(line):
            places = (folder / match[1] for folder in (source.parent, Path(), Path("include")))
            if header := next(filter(Path.is_file, places), None):
                yield number, os.path.relpath(header)


def main() -> int:
    os.chdir(Path(__file__).resolve().parents[1])
    tracked = ["git", "ls-files", "*.cpp", "*.hpp", "*.inl", "*.cu"]
    sources = sys.argv[1:] or subprocess.check_output(tracked, text=True).splitlines()
    faults = [
        f"{source}:{number}: includes {header}, but {rule}"
        for source in map(os.path.relpath, sources)
        for number, header in included_headers(Path(source))
        if (rule := broken_rule(source, header))
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
