"""Imports run downward and form no circles, in Python and in Rust."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = {
    "_core": 0,
    "model": 1,
    "training": 2,
    "estimators": 3,
    "evaluation": 4,
    "io": 4,
    "cli": 5,
}


def python_imports():
    """What each module imports of the package, wherever the statement stands."""
    paths = {
        ".".join(path.relative_to(ROOT / "python").with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in (ROOT / "python").rglob("*.py*")
        if path.suffix in (".py", ".pyi")
    }
    graph = {}
    for module, path in paths.items():
        graph[module] = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names} & paths.keys()
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                names = [f"{node.module}.{alias.name}" for alias in node.names]
                graph[module] |= {n if n in paths else node.module for n in names} & paths.keys()
    return graph


def test_python_has_no_import_circle():
    graph = python_imports()
    assert len(list(TopologicalSorter(graph).static_order())) > 50


def test_python_imports_run_downward():
    def layer(module):
        # The modules at the root only gather public names, for the command line and for users.
        return LAYERS.get([*module.split("."), None][1], 4.5)

    graph = python_imports()
    assert [(a, b) for a in graph for b in graph[a] if layer(b) > layer(a)] == []


def rust_imports():
    """The files that each file of the core uses, with re-exports followed to their source."""
    source = ROOT / "rust/core/src"
    texts = {}
    for path in source.rglob("*.rs"):
        parts = path.relative_to(source).with_suffix("").parts
        module = parts[:-1] if parts[-1] in ("mod", "lib") else parts
        texts[module] = path.read_text("utf-8").partition("#[cfg(test)]")[0]

    def uses(module):
        for start, names in re.findall(r"\buse ([\w:]*?)(\{[^;]*\}|\w+);", texts[module]):
            first, *rest = start.split("::")[:-1] or [""]
            base = {"crate": (), "super": module[:-1]}.get(first, (*module, first))
            if base in texts:
                yield from ((*base, *rest, name) for name in re.findall(r"\w+", names))

    def home(item):
        if item in texts:
            return item
        if item[:-1] not in texts:
            return home(item[:-1])
        sources = (other for other in uses(item[:-1]) if other[-1] == item[-1])
        # A macro, which belongs to the root without being declared there, makes no dependency.
        return next(map(home, sources), item[:-1])

    return {module: set(map(home, uses(module))) - {module, ()} for module in texts}


def test_rust_has_no_circle_between_files():
    graph = rust_imports()
    assert ("neighbours", "regions") in graph["selection", "selector"]
    assert len(list(TopologicalSorter(graph).static_order())) > 50
