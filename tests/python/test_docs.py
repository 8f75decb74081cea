"""The docs' examples run, and their lists of names are true."""

import ast
import re
import shlex
import shutil
import subprocess
import tarfile

import pytest
from doc_pages import INTEGRATION_PAGES, PAGES, ROOT, each_example

import feedline as tf
import list_names
from prepared import feature, prepare, tensor

CPP_PAGE = ROOT / "docs" / "cpp.md"
FENCE = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """Small versions of the data that the examples take the reader to have."""
    folder = tmp_path_factory.mktemp("docs")
    steps = feature("Dataset", feature={"action": tensor("float32", 2)}, length=None)
    episode = {"steps/action": [0.5] * 600}
    prepare(folder / "bridge_dataset" / "1.0.0", {"steps": steps}, {"train": [[episode]]})
    photo = tf.io.encode_jpeg(tf.zeros([8, 8, 3], tf.uint8)).numpy()
    with tarfile.open(folder / "train-0.tar", "w") as shard:
        for name, content in (("a.jpg", photo), ("a.cls", b"7")):
            (folder / name).write_bytes(content)
            shard.add(folder / name, name)
    return folder


@each_example(page for page in PAGES if page not in INTEGRATION_PAGES)
def test_example(scripts, stand_ins, code, output):
    scripts.preamble = f"__import__('os').chdir({str(stand_ins)!r})\n"
    assert scripts.quiet(code, TFDS_DATA_DIR=str(stand_ins)) == output


def is_python(code):
    try:
        return any(isinstance(node, ast.Attribute) for node in ast.walk(ast.parse(code)))
    except SyntaxError:
        return False


@each_page
def test_no_example_hides_from_the_tests(page):
    """Python is in the fence that is run, and C++ is quoted from the program that ctest runs."""
    program = "".join(path.read_text() for path in (ROOT / "examples" / "cpp").glob("*.*"))
    for language, code in FENCE.findall(page.read_text()):
        if language in ("cmake", "cpp", "c++"):
            assert code in program
        elif language != "python":
            assert not is_python(code), code


@pytest.mark.skipif(not shutil.which("ninja"), reason="it needs the build tools")
def test_the_commands_that_install_the_cpp_library(tmp_path):
    """To save minutes, the build is a dry run. ctest builds, installs and uses the library."""
    (commands,) = (code for kind, code in FENCE.findall(CPP_PAGE.read_text()) if kind == "sh")
    commands = commands.replace("build/install", str(tmp_path)).replace("~", str(tmp_path))
    configure, build, install = map(shlex.split, commands.splitlines())
    for command in (configure, [*build, "--", "-n"], [*install, "--component", "none"]):
        subprocess.run(command, cwd=ROOT, check=True)
    assert "FeedlineConfig.cmake" in (tmp_path / "cmake_install.cmake").read_text()


def test_the_packages_to_install_are_those_that_make_installs():
    page, makefile = (ROOT / "docs" / "install.md").read_text(), (ROOT / "Makefile").read_text()
    listed = re.search(r"apt-get install (.*?)\npip", page, re.DOTALL)[1].split()
    needed = re.search(r"BUILD_PACKAGES := (.*?)\nTEST", makefile, re.DOTALL)[1].split()
    assert set(listed) == set(needed) - {"cmake", "ninja-build", "ccache", "python3-venv"}


@each_page
def test_the_make_targets_that_a_page_names_exist(page):
    named = re.findall(r"(?:^|`)make ([a-z-]+)(?=`| +[#&A-Z])", page.read_text(), re.MULTILINE)
    assert set(named) <= set(
        re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    )


def anchors_of(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@each_page
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_cpp_page_lists_no_op_that_is_missing():
    table = CPP_PAGE.read_text().partition("| Op | Inputs |")[2]
    names = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`[^|,]*)", table, re.MULTILINE)))
    assert "resize" in names
    for name in names:
        with pytest.raises(
            tf.errors.InvalidArgumentError
        ):  # An unknown name is UnimplementedError.
            tf._core.apply(name, [])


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
