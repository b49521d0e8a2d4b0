"""Fails if an #include goes against the order of the folders."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# What each folder may include besides itself. A row can name only rows above it.
LAYERS = {
    "runtime/kernels": "",
    "src/public": "runtime/kernels",
    "src/base": "",
    "src/ir": "src/base",
    "src/model": "src/base src/ir runtime/kernels",
    "src/front": "src/base src/ir src/model",
    "src/plan": "src/base src/ir src/model",
    "src/emit": "src/base src/ir src/model src/plan src/public",
    "runtime/host": "src/base src/public runtime/kernels",
    "src/api": "src/base src/ir src/model src/front src/plan src/emit runtime/host src/public",
    "src/data": "src/public",
    "src/report": "src/public src/data",
    "src/cli": "src/public src/data src/report",
    "src/mpi": "src/cli",
}
INCLUDE = re.compile(r'^\s*#\s*include "(.*)"', re.MULTILINE)
SOURCE_ENDINGS = {".c", ".h", ".cl", ".def", ".re", ".y"}


def layer_of(path: Path) -> str:
    """Of a path from the root or from src. The grammar is a part of the front end."""
    folder = path.parent.as_posix()
    if folder == "grammar":
        return "src/front"
    return folder if path.parts[0] in ("src", "runtime") else f"src/{folder}"


def faults() -> Iterator[str]:
    order = list(LAYERS)
    for place, layer in enumerate(order):
        for used in set(LAYERS[layer].split()) - set(order[:place]):
            yield f"scripts/layers.py: {layer} names {used}, which is not above it"
    files = (file for top in ("grammar", "runtime", "src") for file in (ROOT / top).rglob("*"))
    for path in sorted(file.relative_to(ROOT) for file in files if file.suffix in SOURCE_ENDINGS):
        layer = layer_of(path)
        if layer not in LAYERS:
            yield f"{path}: its folder has no row in scripts/layers.py"
            continue
        for included in INCLUDE.findall((ROOT / path).read_text(encoding="utf-8")):
            if layer_of(Path(included)) not in (layer, *LAYERS[layer].split()):
                yield f'{path}: {layer} may not include "{included}"'


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
