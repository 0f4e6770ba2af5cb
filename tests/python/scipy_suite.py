"""A pytest plugin that runs SciPy's own ndimage tests on `voxmill.ndimage`:

    pytest -p scipy_suite --pyargs scipy.ndimage.tests.test_filters

Every function in `voxmill.ndimage.__all__` takes the place of SciPy's, and the tests whose source
names one are run. Each that calls one gets a verdict, and all are written to `--verdicts` as JSON.
"""

import functools
import inspect
import json
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage

from voxmill import ndimage

ORIGINALS = {name: getattr(scipy.ndimage, name) for name in ndimage.__all__}
VERDICTS = {}
CALLS = []


class Watched:
    """Calls our function, but is SciPy's to the tests' decorators, which look it up."""

    def __init__(self, name):
        functools.update_wrapper(self, ORIGINALS[name])

    def __hash__(self):
        return hash(ORIGINALS[self.__name__])

    def __eq__(self, other):
        return other is self or other is ORIGINALS[self.__name__]

    def __call__(self, *args, **kwargs):
        call = {"name": self.__name__, "args": args, "kwargs": kwargs}
        CALLS.append(call)
        try:
            call["result"] = getattr(ndimage, self.__name__)(*args, **kwargs)
        except NotImplementedError as error:
            call["refusal"] = str(error)
            raise
        return call["result"]


def differs_in_rounding(call):
    """Whether SciPy's integers differ from ours, which are its own float64 results, rounded."""
    result = call.get("result")
    if not isinstance(result, np.ndarray) or result.dtype.kind not in "iu":
        return False
    original = ORIGINALS[call["name"]]
    if "cval" not in inspect.signature(original).parameters:
        return False
    bound = inspect.signature(original).bind(*call["args"], **call["kwargs"])
    bound.arguments["output"] = result.dtype
    theirs = original(*bound.args, **bound.kwargs)
    bound.arguments |= {"input": np.asarray(bound.arguments["input"], float), "output": None}
    limits = np.iinfo(result.dtype)
    exact = original(*bound.args, **bound.kwargs).clip(float(limits.min), float(limits.max))
    return (theirs != result).any() and np.abs(result - exact).max() <= 0.501


def verdict(report):
    if report.passed:
        return "passed"
    for call in CALLS:
        if "refusal" in call:
            return "refused " + call["refusal"]
    if any(map(differs_in_rounding, CALLS)):
        return "integers"
    if "Regex pattern did not match" in report.longreprtext:
        return "wording"
    return "failed " + report.longreprtext[-500:]


def pytest_addoption(parser):
    parser.addoption("--verdicts", type=Path)


def pytest_configure():
    for name in ORIGINALS:
        setattr(scipy.ndimage, name, Watched(name))


def pytest_collection_modifyitems(items):
    named = re.compile(rf"\bndimage\.({'|'.join(ORIGINALS)})\b")

    @functools.cache
    def is_ours(function):
        return named.search(inspect.getsource(function))

    def is_given_ours(item):
        values = item.callspec.params.values() if hasattr(item, "callspec") else ()
        return any(isinstance(value, Watched) for value in values)

    items[:] = [item for item in items if is_ours(item.function) or is_given_ours(item)]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if call.when == "call" and CALLS and not report.skipped:
        VERDICTS[item.nodeid.partition("::")[2]] = {
            "verdict": verdict(report),
            "functions": sorted({each["name"] for each in CALLS}),
        }
    CALLS.clear()


def pytest_sessionfinish(session):
    if path := session.config.getoption("--verdicts"):
        path.write_text(json.dumps(VERDICTS))
