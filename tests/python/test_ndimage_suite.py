"""The ndimage tests in SciPy's wheel, run on `voxmill.ndimage` by the plugin `scipy_suite`."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import voxmill as vm
from voxmill import ndimage

MODULES = [
    "test_filters",
    "test_morphology",
    "test_measurements",
    "test_interpolation",
    "test_splines",
]

# The verdicts that may stand in place of a pass, as patterns.
REASONS = {
    "passed": "passed",
    "integers are rounded once and saturate": "integers",
    "complex data": r"refused \w+: (input|output|weights) is (of dtype )?complex",
    "a spline of order 2, 4 or 5": r"refused \w+: order is [245],",
    "float16": r"refused \w+: (input|output) is of dtype float16",
    "an error of the right type, worded as in another version of SciPy": "wording",
}
# Tests that fail for a reason of their own.
EXCUSED = {
    "test_gauss03": "asks that sums in float32 be right to 3 parts in 10^8",
    "test_white_tophat03": "expects what SciPy gets by wrapping a bool less its structure",
}


def reason_for(test, verdict):
    for reason, pattern in REASONS.items():
        if re.match(pattern, verdict):
            return reason
    return EXCUSED.get(test.partition("[")[0].rpartition("::")[2])


def test_scipys_own_tests_pass(tmp_path):
    paths = [Path(__file__).parent, Path(vm.__file__).parents[1]]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "VOXMILL_DEVICE": "cpu",
        "PYTEST_ADDOPTS": "",
    }
    options = "-q --tb=native --assert=plain -p scipy_suite -p no:cacheprovider --verdicts=out.json"
    modules = [f"scipy.ndimage.tests.{name}" for name in MODULES]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options.split(), "--pyargs", *modules],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert run.returncode in (0, 1), run.stdout[-2000:] + run.stderr[-2000:]
    tests = json.loads((tmp_path / "out.json").read_text())
    reasons = {test: reason_for(test, found["verdict"]) for test, found in tests.items()}
    counts = Counter(reasons.values())
    print(counts)

    assert {test: tests[test]["verdict"] for test in tests if not reasons[test]} == {}
    assert counts["passed"] > 1000
    passing = [found["functions"] for found in tests.values() if found["verdict"] == "passed"]
    assert set(ndimage.__all__) <= set().union(*passing)
