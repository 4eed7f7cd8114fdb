"""Writes the function strings of the installed PyTorch's Jiterator, with reference values.

Usage: export_cases.py FOLDER

Each case is a file: the entry's name; the source, on one line as PyTorch hands it over; the kind
of each input ("real", "integer", or "int" for an extra argument); then a line for each sample, with
its inputs and the result of PyTorch's CPU kernel in double precision.
"""

import re
import shutil
import sys
from pathlib import Path

SKIPPED = 77
SAMPLES = 200

try:
    import torch
except ImportError:
    print(f"{sys.executable} has no PyTorch")
    sys.exit(SKIPPED)

# The range of each function's first input, where that is not -6 to 6.
RANGES = {
    "ndtri": (0.001, 0.999),
    "erfinv": (-0.99, 0.99),
    "zeta": (1.5, 6),
    "kaiser_window": (0, 16),
    "erfcx": (-2, 60),
    **dict.fromkeys(["digamma", "trigamma", "polygamma", "lgamma", "entr"], (0.1, 12)),
}


def read_sources():
    # A wheel keeps its headers in the package, and conda keeps them in the environment.
    roots = (Path(torch.__file__).parent, Path(sys.prefix), Path("/usr"))
    paths = (root / "include/ATen/native/cuda/Math.cuh" for root in roots)
    path = next((path for path in paths if path.exists()), None)
    if path is None:
        print("this PyTorch has no Math.cuh")
        sys.exit(SKIPPED)
    text = re.sub(r"//[^\n]*|/\*.*?\*/", " ", path.read_text(), flags=re.DOTALL)
    sources = {}
    for found in re.finditer(r"(\w+)_string = (?:(\w+)_string \+ )?jiterator_stringify\(", text):
        depth = 1
        for mark in re.compile(r"[()]").finditer(text, found.end()):
            depth += 1 if mark[0] == "(" else -1
            if depth == 0:
                break
        body = " ".join(text[found.end() : mark.start()].split())
        sources[found[1]] = sources.get(found[2], "") + body
    return sources


def entry_of(name, source):
    return next(e for e in (f"{name}_forward", f"{name}_kernel", name) if f" {e}(" in source)


def uniform(low, high):
    """Values that float holds exactly, so that both precisions get the same inputs."""
    return (torch.rand(SAMPLES) * (high - low) + low).double()


def samples_of(name):
    """The inputs as (kind, values), and the results."""
    x = uniform(*RANGES.get(name, (0.1, 12) if re.search("bessel_[yk]", name) else (-6, 6)))
    if name in ("gcd", "lcm"):
        a, b = torch.randint(-1000, 1000, (2, SAMPLES))
        return [("integer", a), ("integer", b)], getattr(torch, name)(a, b)
    if name == "polygamma":
        return [("real", x), ("int", torch.full((SAMPLES,), 3))], torch.polygamma(3, x)
    if name == "trigamma":
        return [("real", x)], torch.polygamma(1, x)
    if name == "zeta":
        q = uniform(0.5, 4)
        return [("real", x), ("real", q)], torch.special.zeta(x, q)
    if name == "kaiser_window":
        terms = [x, *(torch.full_like(x, value) for value in (0.125, 5.0, 0.5))]
        window = torch.i0(5 * torch.sqrt(1 - (x / 8 - 1) ** 2)) / 2
        return [("real", term) for term in terms], window
    function = getattr(torch.special, name, None) or getattr(torch, name)
    if "polynomial" in name:
        x, degree = uniform(-1.25, 1.25), torch.randint(0, 11, (SAMPLES,)).double()
        return [("real", x), ("real", degree)], function(x, degree)
    return [("real", x)], function(x)


def main():
    folder = Path(sys.argv[1]) / "jiterator_cases"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    torch.manual_seed(0)
    sources = read_sources()
    for name, source in sources.items():
        inputs, results = samples_of(name)
        columns = [values.tolist() for _, values in inputs] + [results.tolist()]
        lines = [entry_of(name, source), source, " ".join(kind for kind, _ in inputs)]
        lines += [" ".join(map(repr, row)) for row in zip(*columns, strict=True)]
        (folder / name).write_text("\n".join(lines) + "\n")
    print(f"{len(sources)} functions from PyTorch {torch.__version__}")


if __name__ == "__main__":
    main()
