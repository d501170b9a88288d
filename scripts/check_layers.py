"""Checks that each layer includes only those before it, and that no two define one type."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAYERS = [
    *("base", "arrow", "compression", "encoding", "format", "filter", "storage", "write", "read"),
    *("remote", "text", "operations", "iceberg"),
]
PUBLIC_ONLY = ("include", "cli", "python", "ruby", "examples")
INCLUDE = re.compile(r'^#include "(?:\.\./)*(?:src/)?(\w+)/', re.MULTILINE)
NAMESPACE = re.compile(r"^namespace ([\w:]+) {", re.MULTILINE)
UNNAMED_NAMESPACE = re.compile(r"^namespace {$.*?^}  // namespace$", re.MULTILINE | re.DOTALL)
TYPE = re.compile(r"^(?:class|struct|enum class) (\w+) (?:final )?[:{]", re.MULTILINE)


def faults_in(folder: Path, allowed: list[str]) -> Iterator[str]:
    for path in sorted(folder.rglob("*.[ch]pp")):
        for layer in sorted(set(INCLUDE.findall(path.read_text()))):
            if layer in LAYERS and layer not in allowed:
                yield f"{path.relative_to(ROOT)} includes from src/{layer}"


def clashes() -> Iterator[str]:
    """Linkers merge the inline members of two types of one name, and say nothing."""
    homes: dict[str, Path] = {}
    for path in sorted([*ROOT.glob("include/**/*.hpp"), *ROOT.glob("src/**/*.[ch]pp")]):
        text = UNNAMED_NAMESPACE.sub("", path.read_text())
        namespace = "::".join(NAMESPACE.findall(text)[:1])
        for name in TYPE.findall(text):
            home = homes.setdefault(f"{namespace}::{name}", path)
            if home != path:
                yield f"{path.relative_to(ROOT)} and {home.relative_to(ROOT)} both define {name}"


def main() -> int:
    faults = [
        f"src/{path.name} is not a known layer"
        for path in (ROOT / "src").iterdir()
        if path.name not in LAYERS
    ]
    for depth, layer in enumerate(LAYERS):
        faults += faults_in(ROOT / "src" / layer, LAYERS[: depth + 1])
    for folder in PUBLIC_ONLY:
        faults += faults_in(ROOT / folder, [])
    faults += clashes()
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
