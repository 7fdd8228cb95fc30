import subprocess
import sys

import pytest

from pawl_lab.paths import CHECKOUT
from support.lab_command import new_lab, pawl_lab  # noqa: F401


@pytest.fixture
def results_file(tmp_path):
    return tmp_path / "results.json"


@pytest.fixture
def run_experiment(pawl_lab, results_file):  # noqa: F811
    """Runs one to its end, and checks that it left nothing behind. Returns its standard error."""

    def run(name, *options, status=0):
        script = CHECKOUT / f"experiments/{name}.py"
        done = subprocess.run(
            [sys.executable, script, "--output", results_file, *options],
            env=pawl_lab.environment | {"PYTHONPATH": CHECKOUT / "lab"},
            stderr=subprocess.PIPE,
            text=True,
            timeout=600,
        )
        assert done.returncode == status, done.stderr
        assert pawl_lab.traces() == []
        return done.stderr

    return run
