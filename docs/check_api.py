"""Fails if docs/api.md and the public headers disagree.

Each declaration on the page must occur in the headers, and each name that a public header declares
must occur in that header's section. This compares text, and relies on clang-format's layout.

Usage: python3 docs/check_api.py
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]
HEADERS = ROOT / "include/weft"

# These are visible in the headers, but are no part of the API.
UNLISTED = {
    "axes.hpp": {"is_all", "is_exclusive", "is_reversed", "named"},
    "dims.hpp": {"value_type"},
    "operands.hpp": {"Role"},
    "options.hpp": {"forced"},
}


def squeezed(code: str) -> str:
    """Drops comments, white space and the words that the page leaves out of a signature."""
    code = re.sub(r"//.*|/\*|\*/|detail::|\[\[nodiscard\]\]", "", code)
    code = re.sub(r"\b(inline|friend|WEFT_FN|WEFT_INLINE|WEFT_DEVICE)\b", "", code)
    # The page writes `auto` for the types that mark operands.
    code = re.sub(r"^ *(Marked|MarkedList|Selected)<.*> (?=\w+\()", "auto", code, flags=re.M)
    return re.sub(r"\s", "", code)


def declarations(section: str) -> Iterator[str]:
    for block in re.findall(r"```c\+\+\n(.*?)```", section, re.S):
        for declaration in re.split(r"[;{] *\n", re.sub(r"//.*", "", block)):
            if squeezed(declaration) not in ("", "}"):
                yield " ".join(declaration.split())


def public_names(header: str) -> set[str]:
    listed = re.findall(r"\bX\((\w+)\)", header)
    for hidden in (
        r"^#(.*\\\n)*.*",
        r"^namespace detail \{(\}|\n.*;\n\}).*",
        r"^namespace detail \{\n(.*\n)*?\}  // namespace detail",
        r"^ private:\n(.*\n)*?\};",
        r"(?<=\) \{\n)((  .*)?\n)*?(?=\}\n)",  # This is the body of a free function.
        r"//.*|^ *(template|requires|namespace|inline namespace|struct std::).*",
    ):
        header = re.sub(hidden, "", header, flags=re.M)
    declared = re.findall(r"^(?:  )?(?=\w|\[)[^(={\n]*?(\w+)(?:\(|;| [={]| : )", header, re.M)
    return {name for name in declared + listed if not name.startswith("WEFT_")}


def faults() -> Iterator[str]:
    page = (ROOT / "docs/api.md").read_text()
    sections = {part.split("\n")[0].strip("`"): part for part in re.split(r"\n#+ ", page)}
    inner = "".join(path.read_text() for path in HEADERS.glob("device/*/*.hpp"))
    for title, section in sections.items():
        own = (HEADERS / title).read_text() if title.endswith(".hpp") else ""
        code = squeezed(own + inner)
        for declaration in declarations(section):
            if not re.search(re.escape(squeezed(declaration)) + "[;{:=]", code):
                yield f"{title}: no header declares `{declaration}`"
    for path in sorted(HEADERS.glob("*.hpp")):
        # The operations on a Value refer to the table of math functions.
        text = sections.get(path.name, "") + sections["Math"]
        missing = public_names(path.read_text()) - set(re.findall(r"\w+", text))
        for name in sorted(missing - UNLISTED.get(path.name, set())):
            yield f"{path.name}: the page lacks `{name}`"


if __name__ == "__main__":
    sys.exit("\n".join(f"docs/api.md, {fault}" for fault in faults()) or None)
