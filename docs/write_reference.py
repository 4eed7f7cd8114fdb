"""Prints docs/python-reference.md, from the installed package's signatures and docstrings.

Usage: python docs/write_reference.py > docs/python-reference.md
"""

import inspect
import textwrap
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import weft
from weft import _composites, _errors, _functions, _fusion, _operands, _operations

INTRODUCTION = """# Python reference

`docs/write_reference.py` writes this page from the code.
[Python](python.md) explains how these names work together, and has the few that are not listed
here. Under a class, `f(...)` is the call of one of its objects."""


def signature_of(name: str, function: Any) -> str:
    """Leaves out `self` and the annotations, which the package has for a type checker."""
    parameters = inspect.signature(function).parameters.values()
    plain = [own.replace(annotation=own.empty) for own in parameters if own.name != "self"]
    return f"`{name}{inspect.Signature(plain)}`"


def entry(heading: str, described: Any) -> str:
    text = " ".join((described.__doc__ or "").split())
    return f"{heading}: {text}" if text else heading


def item(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text,
        120,
        initial_indent=f"{indent}- ",
        subsequent_indent=f"{indent}  ",
        break_on_hyphens=False,
    )


def members(kind: type) -> Iterator[str]:
    for name, member in inspect.getmembers(kind):
        if isinstance(member, property) and not name.startswith("_"):
            yield item(entry(f"`{name}`", member), "  ")
        elif inspect.isfunction(member) and (name == "__call__" or not name.startswith("_")):
            yield item(
                entry(signature_of("f" if name == "__call__" else name, member), member), "  "
            )


def section(title: str, names: list[str], module: ModuleType = weft) -> Iterator[str]:
    yield f"\n## {title}\n"
    # Functions with no text of their own are listed together, by their parameters.
    alike: dict[str, list[str]] = {}
    for name in sorted(names):
        own = getattr(module, name)
        if inspect.isclass(own) and issubclass(own, (Exception, tuple, weft.Value)):
            yield item(entry(f"`{name}`", own))
        elif inspect.getdoc(own):
            yield item(
                entry(signature_of(name, own.__init__ if inspect.isclass(own) else own), own)
            )
        else:
            alike.setdefault(signature_of("f", own), []).append(f"`{name}`")
        if inspect.isclass(own):
            yield from members(own)
    for signature, same in alike.items():
        yield item(f"These are called as {signature}: {', '.join(same)}.")


def reference() -> str:
    errors = [name for name in vars(_errors) if name.endswith("Error")]
    lines = [
        INTRODUCTION,
        *section("Functions", _fusion.__all__ + _functions.__all__),
        *section("Operands", _operands.__all__),
        *section("Values", ["Value"]),
        *section("Operations", _operations.__all__ + _composites.__all__),
        *section("Quantisation", weft.quantisation.__all__, weft.quantisation),
        *section("Errors", errors),
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference())
