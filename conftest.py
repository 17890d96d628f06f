import numpy as np
import pytest
from hypothesis import settings

import autograd_mini as ag

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--without-jit", action="store_true", help="skip what needs Numba")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except ImportError as error:
        if item.config.getoption("--without-jit") and "numba" in str(error):
            pytest.skip("needs the [jit] extra")
        raise


@pytest.fixture(autouse=True)
def _examples_setting(request, doctest_namespace, monkeypatch, tmp_path_factory):
    """Examples in docstrings and docs know `ag` and `np`, and save files into a spare folder."""
    doctest_namespace.update(ag=ag, np=np)
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(tmp_path_factory.mktemp("example"))
