"""The docs' examples run, and their lists of names are true."""

import re
from pathlib import Path

import pytest

import feedline as tf

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A Python block, and the text block right after it that shows its output, if there is one.
EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


@pytest.mark.parametrize(
    ("code", "output"),
    [
        pytest.param(*example, id=page.name)
        for page in PAGES
        for example in EXAMPLE.findall(page.read_text())
    ],
)
def test_example(scripts, code, output):
    assert scripts.quiet(code) == output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_page_lists_every_name_and_no_other():
    page = (ROOT / "docs" / "api.md").read_text()
    for places, names in re.findall(r"^\| (`tf\b[^|]*)\|([^|]*)\|$", page, re.MULTILINE):
        for place in re.findall("`(.*?)`", places):
            owner = eval(place, {"tf": tf})
            assert [name for name in re.findall("`(.*?)`", names) if not hasattr(owner, name)] == []
    public = [name for name in vars(tf.data.Dataset) if not name.startswith("_")]
    for module in (tf, tf.math, tf.random, tf.nest, tf.data, tf.data.experimental, tf.dtypes):
        public += module.__all__
    assert [name for name in public if not re.search(rf"[`.]{name}\b", page)] == []
