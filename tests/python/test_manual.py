"""The samples in the manual run, in order, and the stubs match the module."""

import ast
import re
from pathlib import Path

import marquet

ROOT = Path(__file__).resolve().parents[2]


def test_the_samples_run(tmp_path, monkeypatch):
    samples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    names = {}
    for number, sample in enumerate(samples):
        exec(compile(sample, f"sample {number}", "exec"), names)
    assert (tmp_path / "orders.parquet").exists()


def test_the_stubs_name_what_the_native_module_has():
    def public(names):
        return {name for name in names if not name.startswith("_")}

    for node in ast.parse((ROOT / "python/marquet/_native.pyi").read_text()).body:
        if isinstance(node, ast.FunctionDef):
            assert callable(getattr(marquet._native, node.name))
        elif isinstance(node, ast.ClassDef):
            stubbed = (item.name for item in node.body if isinstance(item, ast.FunctionDef))
            assert public(stubbed) == public(vars(getattr(marquet._native, node.name)))


def test_each_public_name_has_a_docstring():
    assert [name for name in marquet.__all__ if not getattr(marquet, name).__doc__] == []
