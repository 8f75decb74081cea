"""The docs' examples run, and their lists of names are true."""

import re
from pathlib import Path

import pytest

import feedline as tf
import list_names

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A Python block, and the text block right after it that shows its output, if there is one.
EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


@pytest.mark.parametrize(
    ("code", "output"),
    [
        pytest.param(*example, id=page.name)
        for page in PAGES
        if page.name != "frameworks.md"  # tests/integrations runs those.
        for example in EXAMPLE.findall(page.read_text())
    ],
)
def test_example(scripts, code, output):
    assert scripts.quiet(code) == output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_docs_list_no_name_that_is_missing():
    page = "\n".join(each.read_text() for each in PAGES)
    for places, names in re.findall(r"^\| (`tf\b[^|]*)\|([^|]*)\|$", page, re.MULTILINE):
        for place in re.findall("`(.*?)`", places):
            owner = eval(place, {"tf": tf})
            assert [name for name in re.findall("`(.*?)`", names) if not hasattr(owner, name)] == []


def test_the_page_of_names_is_current():
    assert list_names.PAGE.read_text() == list_names.page(), "run 'make names'"


def test_every_added_name_is_explained():
    prose = "\n".join(each.read_text() for each in PAGES if each != list_names.PAGE)
    added = [name for _, _, names in list_names.rows() for name in names]
    assert [name for name in added if not re.search(rf"[`.]{name}\b", prose)] == []
