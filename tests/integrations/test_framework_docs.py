"""The examples of the docs that need a framework or fsspec."""

from doc_pages import INTEGRATION_PAGES, each_example


@each_example(INTEGRATION_PAGES)
def test_example(scripts, code, output):
    scripts.preamble = ""
    assert scripts.quiet(code, timeout=180) == output
