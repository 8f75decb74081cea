"""feed.keras, with real models.

Keras fixes its backend at import, so the scenarios run in one subprocess: this file as a script.
FEEDLINE_KERAS_BACKEND chooses another backend than JAX.
"""

import json
import os
import subprocess
import sys
import traceback
import warnings

import pytest

from keras_scenarios import BACKEND, SCENARIOS, backups, feeding, padding  # noqa: F401


def run_scenarios():
    """For each, its traceback and any warnings."""
    import keras

    assert keras.backend.backend() == BACKEND
    problems = {name: [] for name in SCENARIOS}
    for name, function in SCENARIOS.items():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            # Those between Keras and its backend, which users are not shown.
            warnings.filterwarnings("ignore", category=DeprecationWarning)
            try:
                function()
            except (Exception, pytest.fail.Exception):
                problems[name].append(traceback.format_exc())
        problems[name] += [f"warning: {warning.message}" for warning in caught]
    return problems


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    environment = {
        **os.environ,
        "KERAS_BACKEND": BACKEND,
        "KERAS_HOME": str(tmp_path_factory.mktemp("keras")),
        "JAX_PLATFORMS": "cpu",
        "JAX_NUM_CPU_DEVICES": "2",
        "NO_GCE_CHECK": "true",
    }
    result = subprocess.run(
        [sys.executable, __file__], env=environment, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario_holds_without_warnings(problems, name):
    assert not problems[name], "\n".join(problems[name])


def test_missing_keras_names_the_extra():
    code = (
        "import sys; sys.modules['keras'] = None; import feedline as tf;"
        "tf.feed.keras(tf.data.Dataset.range(1))"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'feedline[keras]'" in result.stderr


if __name__ == "__main__":
    if BACKEND != "tensorflow":
        sys.modules["tensorflow"] = None  # As if it were not installed.
    if len(sys.argv) > 1:
        backups.train_until_killed(sys.argv[1])
    else:
        print(json.dumps(run_scenarios()))
