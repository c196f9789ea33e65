"""What docs/architecture.md says of the package: a core that stands alone, and ordered imports."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import joblib
import pytest

import stabbook as sb

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "stabbook"
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}
APPLICATIONS = tuple(
    f"stabbook.{part}"
    for part in ("trees.optimal", "findings", "deploy", "audit", "plots.book", "__main__")
)


def imported_by(path):
    """List the package's modules that a file imports, even inside a function."""
    package = ".".join(path.parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names = (f"{base}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else base for name in names)


@pytest.fixture(scope="module")
def imports():
    return {name: set(imported_by(path)) & set(MODULES) for name, path in MODULES.items()}


def test_the_core_imports_nothing_from_the_rest(imports):
    for name, targets in imports.items():
        if not name.startswith((*APPLICATIONS, "stabbook.plots")):
            assert not [one for one in targets if one.startswith(APPLICATIONS)], name


def test_no_modules_import_each_other_but_to_print_a_tree(imports):
    structure = "stabbook.trees.structure"
    imports = imports | {structure: imports[structure] - {"stabbook.trees.export"}}
    assert set(TopologicalSorter(imports).static_order()) == set(MODULES)


def test_the_engine_knows_nothing_of_the_estimators(imports):
    engine = "stabbook.trees._engine"
    for name, targets in imports.items():
        if name.startswith(engine):
            assert all(target.startswith((engine, "stabbook._")) for target in targets), name


def test_a_tree_a_bag_and_a_measure_load_only_the_core():
    program = f"""
import sys, stabbook as sb
X, y = sb.datasets.Twonorm().sample(30, random_state=0)
for learner in sb.StableTreeClassifier(), sb.BaggedClassifier(n_estimators=3):
    sb.influence(learner, X, y)
loaded = [name for name in sys.modules if name.startswith({(*APPLICATIONS, "matplotlib")})]
assert not loaded, loaded
from stabbook.audit import Audit, audit
assert sb.audit is audit and "audit" in dir(sb)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_function_that_mentions_the_package_can_go_to_a_worker():
    def size(n):
        return len(sb.datasets.Twonorm().sample(n)[1])

    assert joblib.Parallel(2)(map(joblib.delayed(size), [3, 4])) == [3, 4]


def test_the_guide_names_only_files_that_exist():
    guide = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    folders = [ROOT, ROOT / "tests", *{path.parent for path in MODULES.values()}]
    names = set(re.findall(r"`([\w/]+\.py)`", guide))
    assert names and not {name for name in names if not any((f / name).exists() for f in folders)}
