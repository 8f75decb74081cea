"""The layer check passes on the project, and fails on each kind of wrong include."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "check_layers.py"
HEADERS = [
    "include/feedline/tensor.h",
    "include/feedline/dataset.h",
    "src/io/file.h",
    "src/plan/node.h",
    "src/stages/stages.h",
    "python/bindings/gil.h",
    "tests/cpp/support.h",
]


def check(*arguments):
    return subprocess.run([sys.executable, SCRIPT, *arguments], capture_output=True, text=True)


def check_include(root, source, header):
    for name, text in {**dict.fromkeys(HEADERS, ""), source: f"\n#include {header}\n"}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return check(root)


def test_the_project_keeps_to_its_layers():
    result = check()
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("src/base/a.cc", '"feedline/tensor.h"'),
        ("src/base/a.cc", "<vector>"),
        ("src/plan/a.cc", '"plan/node.h"'),
        ("src/runtime/a.cc", '"plan/node.h"'),
        ("src/api/a.cc", '"stages/stages.h"'),
        ("python/bindings/a.cc", '"bindings/gil.h"'),
        ("python/bindings/a.cc", "<nanobind/nanobind.h>"),
    ],
)
def test_allowed(tmp_path, source, header):
    result = check_include(tmp_path, source, header)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("src/base/a.cc", '"io/file.h"'),
        ("src/base/a.cc", "<io/file.h>"),
        ("src/base/a.cc", '"../io/file.h"'),
        ("src/expr/ops/a.cc", '"plan/node.h"'),
        ("src/runtime/a.h", '"stages/stages.h"'),
        ("src/runtime/a.cc", '"feedline/dataset.h"'),
        ("include/feedline/shape.h", '"feedline/dataset.h"'),
        ("src/api/a.cc", '"bindings/gil.h"'),
        ("src/api/a.cc", '"../../tests/cpp/support.h"'),
        ("src/api/a.cc", "<Python.h>"),
        ("include/feedline/expr.h", "<nanobind/nanobind.h>"),
    ],
)
def test_refused(tmp_path, source, header):
    result = check_include(tmp_path, source, header)
    assert result.returncode == 1
    assert result.stderr.startswith(f"{source}:2: ")
    assert f"may not include {header[1:-1]}" in result.stderr


def test_a_folder_that_is_no_layer_is_refused(tmp_path):
    result = check_include(tmp_path, "src/misc/a.cc", "<vector>")
    assert (result.returncode, result.stderr) == (1, "src/misc/a.cc: is in no layer\n")


def test_a_tree_without_code_is_refused(tmp_path):
    assert "no C++ code" in check(tmp_path).stderr
