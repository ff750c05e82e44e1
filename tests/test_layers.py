import ast
from pathlib import Path

import moim

LAYERS = [
    "cli", "analysis", "features", "consensus", "describe", "report", "tables", "cluster", "reduce", "metrics", "core",
]  # fmt: skip


def test_imports_point_down():
    root, upward = Path(moim.__file__).parent, []
    for path in root.rglob("*.py"):
        layer = path.relative_to(root).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            internal = isinstance(node, ast.ImportFrom) and node.module.startswith("moim.")
            if internal and layer in LAYERS and LAYERS.index(node.module.split(".")[1]) < LAYERS.index(layer):
                upward.append(f"{path.relative_to(root)} imports {node.module}")
    assert not upward


def test_every_public_name_loads():
    assert all(getattr(moim, name).__name__ == name for name in moim.__all__)
