import doctest
import importlib
import pkgutil

import numpy as np
import pytest

import voxpace as vp

MODULES = [importlib.import_module(f"voxpace.{each.name}") for each in pkgutil.iter_modules(vp.__path__)]
WITH_EXAMPLES = [
    test
    for module in MODULES
    for test in doctest.DocTestFinder().find(module, globs={"np": np, "vp": vp})
    if test.examples
]


@pytest.mark.parametrize("docstring", WITH_EXAMPLES, ids=lambda test: test.name)
def test_examples_run(docstring, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(docstring).failed == 0
