"""These tests run each case on Feedline and on TensorFlow, and compare the results."""

import importlib.util
import os

import pytest

# Read when TensorFlow is imported: no probe for cloud credentials, no logs, plain kernels.
os.environ["NO_GCE_CHECK"] = "true"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

pytest.register_assert_rewrite("differential")

if importlib.util.find_spec("tensorflow") is None:
    collect_ignore_glob = ["test_*.py"]
