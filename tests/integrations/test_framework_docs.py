"""The examples of the docs that need a framework."""

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "frameworks.md"
EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


@pytest.mark.parametrize(("code", "output"), EXAMPLE.findall(PAGE.read_text()), ids=lambda _: "")
def test_example(scripts, code, output):
    assert scripts.quiet(code, timeout=180) == output
