"""Rules about the source as a whole."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import leastwise as lw

SOURCE = Path(lw.__file__).parent


def test_no_files_import_each_other_in_a_circle():
    """The graph counts imports inside functions and under TYPE_CHECKING."""
    graph = grimp.build_graph("leastwise", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert "leastwise.api.fit" in imports["leastwise"]
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_only_the_command_line_spells_flags():
    flag = re.compile(r"(?<![\w-])(--[a-z][a-z-]+|-[fxy]\b)")
    spelt = [
        f"{path.relative_to(SOURCE)}:{node.lineno}"
        for path in SOURCE.rglob("*.py")
        if "cli" not in path.relative_to(SOURCE).parts
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and flag.search(str(node.value))
    ]
    assert spelt == []


def test_the_released_format_imports_no_live_class():
    graph = grimp.build_graph("leastwise", cache_dir=None)
    assert graph.find_modules_directly_imported_by("leastwise.store.version1") == set()


def test_a_fit_offers_only_what_users_call():
    fit = lw.fit({"x": [1, 2, 4], "y": [1, 3, 2]})
    offered = {name for name in dir(fit) if not name.startswith("_")}
    assert {"coefficients", "predict", "save", "r_squared"} <= offered
    assert not offered & {"coding", "moments", "solution", "design", "gram", "sections"}
