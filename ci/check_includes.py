"""Checks that every project #include points to a lower layer. Arguments: the C++ source paths."""

import re
import sys
from functools import cache
from pathlib import Path

# The other top-level directories that each top-level directory may include.
TOP_LEVEL_DEPENDENCIES = {
    "ops": [],
    "reference": ["ops"],
    "backends": ["ops"],
    "reports": ["ops"],
    "harness": ["ops", "reference", "reports"],
}
BACKEND_INTERFACE = Path("backends/autoscan_backend.h")
INCLUDE_PATTERN = re.compile(r'#include "([^"]+/[^"]+)"')


@cache
def read_subdirectory_order(top_level: str) -> list[str]:
    text = Path(top_level, "CMakeLists.txt").read_text()
    return re.findall(r"add_subdirectory\((\w+)\)", text)


def get_layer_index(path: Path) -> int:
    """Files directly in a top-level directory rank above all of its subdirectories."""
    order = read_subdirectory_order(path.parts[0])
    return order.index(path.parts[1]) if len(path.parts) > 2 else len(order)


def may_include(source: Path, header: Path) -> bool:
    if header == BACKEND_INTERFACE:
        return source.parts[0] in ("backends", "harness")
    if header.parts[0] != source.parts[0]:
        return header.parts[0] in TOP_LEVEL_DEPENDENCIES[source.parts[0]]
    return get_layer_index(header) <= get_layer_index(source)


def find_violations(source: Path) -> list[str]:
    if source.parts[0] not in TOP_LEVEL_DEPENDENCIES or source.stem.endswith(("_test", "_fuzz")):
        return []
    return [
        f"{source}:{line_number}: {source.parent} may not include {match[1]}"
        for line_number, line in enumerate(source.read_text().splitlines(), 1)
        if (match := INCLUDE_PATTERN.match(line)) and not may_include(source, Path(match[1]))
    ]


if __name__ == "__main__":
    violations = [line for path in sys.argv[1:] for line in find_violations(Path(path))]
    sys.exit("\n".join(violations) or 0)
