"""Checks that includes run one way: each layer uses only those before it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAYERS = (
    "base arrow compression encoding format filter storage write read remote text operations iceberg"
).split()
PUBLIC_ONLY = ("include", "cli", "python", "ruby", "examples")
INCLUDE = re.compile(r'^#include "(?:\.\./)*(?:src/)?(\w+)/', re.MULTILINE)


def faults_in(folder: Path, allowed: list[str]) -> Iterator[str]:
    for path in sorted(folder.rglob("*.[ch]pp")):
        for layer in sorted(set(INCLUDE.findall(path.read_text()))):
            if layer in LAYERS and layer not in allowed:
                yield f"{path.relative_to(ROOT)} includes from src/{layer}"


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
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
