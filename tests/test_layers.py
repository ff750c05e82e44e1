import ast
from graphlib import TopologicalSorter
from pathlib import Path

import moim

# In the order of the data. A layer imports only itself and those before it.
LAYERS = [
    "core", "metrics", "reduce", "cluster", "tables", "features", "consensus", "discovery", "describe", "codebook",
    "report", "results", "pipeline", "workbench", "cli", "__main__",
]  # fmt: skip
ROOT = Path(moim.__file__).parent


def imports():
    """Each module's imports, wherever in the file they are. `moim` itself only lists names, and is left out."""
    paths = {".".join(p.relative_to(ROOT.parent).with_suffix("").parts): p for p in ROOT.rglob("*.py")}
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items() if name != "moim.__init__"}
    found = {}
    for module, path in paths.items():
        named = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                named |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                homes = {f"moim.{moim._HOMES.get(a.name)}" for a in node.names if node.module == "moim"}
                named |= {node.module, *homes, *(f"{node.module}.{alias.name}" for alias in node.names)}
        found[module] = named & paths.keys()
    return found


def test_no_stage_imports_a_later_one():
    def stage(module):
        return LAYERS.index(module.split(".")[1])

    assert [(module, used) for module, uses in imports().items() for used in uses if stage(used) > stage(module)] == []


def test_no_files_form_a_circle():
    graph = {module: {used for used in uses if not module.startswith(f"{used}.")} for module, uses in imports().items()}
    assert set(TopologicalSorter(graph).static_order()) == set(graph)  # a circle raises, naming its files


def test_every_public_name_loads():
    assert all(getattr(moim, name).__name__ == name for name in moim._HOMES)
