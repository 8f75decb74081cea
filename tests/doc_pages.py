"""The pages of the docs, and their examples."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Their examples need packages that only tests/integrations has.
INTEGRATION_PAGES = [ROOT / "docs" / "frameworks.md", ROOT / "docs" / "stores.md"]
# A Python block, and the text block right after it that shows its output, if there is one.
_EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


def each_example(pages):
    """Gives a test the `code` and the `output` of each."""
    examples = [
        pytest.param(*example, id=page.name)
        for page in pages
        for example in _EXAMPLE.findall(page.read_text())
    ]
    return pytest.mark.parametrize(("code", "output"), examples)
