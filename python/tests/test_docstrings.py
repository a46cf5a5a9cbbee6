import doctest
import importlib
import pkgutil
from importlib.util import find_spec

import numpy as np
import pytest

import voxpace as vp

NAMES = [each.name for each in pkgutil.walk_packages(vp.__path__, "voxpace.")]
MODULES = [importlib.import_module(name) for name in NAMES if "dask" not in name or find_spec("dask")]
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
