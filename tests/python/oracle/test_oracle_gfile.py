"""`io.gfile` and `list_files`: the same results, error classes and effects on a folder."""

import inspect
from pathlib import Path

import pytest
import tensorflow
from differential import each

import feedline

FILES = {
    "f": "a\r\nb\rc\n\néz".encode(),
    "d/x": b"x",
    "d/.hidden": b"",
    "d/s/y1": b"y",
    "d/s/é": b"",
    "st*r": b"",
    "]": b"",
    "-": b"",
}


def outcome(tf, case, folder, monkeypatch):
    (folder / "empty").mkdir(parents=True)
    monkeypatch.chdir(folder)
    for name, content in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content)
    Path("d/x").chmod(0o755)
    Path("dangling").symlink_to("nothing")
    Path("link").symlink_to("d")
    try:
        result = case(tf, tf.io.gfile)
    except tf.errors.OpError as error:
        result = type(error).__name__
    paths = Path().rglob("*")
    return result, {str(p): p.is_file() and (p.read_bytes(), p.stat().st_mode) for p in paths}


@pytest.fixture
def check(tmp_path, monkeypatch):
    def check(case):
        ours = outcome(feedline, case, tmp_path / "ours", monkeypatch)
        assert ours == outcome(tensorflow, case, tmp_path / "theirs", monkeypatch)

    return check


def using(file, *steps):
    with file:
        return [getattr(file, name)(*arguments) for name, *arguments in steps]


def walked(walk):
    return sorted((top, sorted(folders), sorted(files)) for top, folders, files in walk)


@each(
    lambda tf, g: [g.GFile("f", mode).read() for mode in ("r", "rb")],
    lambda tf, g: [list(g.GFile("f", mode)) for mode in ("r", "rb")],
    lambda tf, g: using(g.GFile("f"), ("read", 2), ("tell",), ("readline",), ("readlines",)),
    lambda tf, g: using(g.GFile("f"), ("seek", -3, 2), ("read", 99), ("seek", -1, 1), ("read",)),
    lambda tf, g: using(g.GFile(Path("f")), ("size",), ("seekable",), ("read", 0), ("next",)),
    lambda tf, g: using(g.GFile("f"), ("read",), ("close",), ("read", 1)),
    lambda tf, g: (g.GFile("nothing", "rb").name, g.GFile("nothing", "rb").mode),
    lambda tf, g: g.GFile("f").seek(100),
    lambda tf, g: g.GFile("f").seek(-1),
    lambda tf, g: g.GFile("f").seek(0, 3),
    lambda tf, g: g.GFile("f").read(-2),
    lambda tf, g: g.GFile("f", "rt"),
    lambda tf, g: g.GFile("f").write("a"),
    lambda tf, g: g.GFile("f", "w").read(),
    lambda tf, g: g.GFile("nothing").read(),
    lambda tf, g: g.GFile("d").read(),
    lambda tf, g: g.GFile("f/x").read(),
    lambda tf, g: g.GFile("nothing/x", "w").write("a"),
    lambda tf, g: g.GFile("new", "w").write("never closed"),
    lambda tf, g: using(g.GFile("new", "w")),
    lambda tf, g: using(g.GFile("f", "w"), ("write", "é"), ("write", b"\xff"), ("tell",)),
    lambda tf, g: using(g.GFile("f", "ab"), ("tell",), ("write", "é"), ("flush",), ("size",)),
    lambda tf, g: using(g.GFile("f", "r+"), ("write", "q"), ("flush",), ("read",)),
    lambda tf, g: using(g.GFile("f", "a+"), ("write", "q"), ("flush",), ("read",)),
)
def test_files(case, check):
    check(case)


@each(
    lambda tf, g: [g.exists(p) for p in ("f", b"d", Path("link"), "dangling", "", "f/x")],
    lambda tf, g: [g.isdir(p) for p in ("f", "d", "link", "dangling", "")],
    lambda tf, g: (g.stat("f").length, g.stat("f").is_directory, g.stat("link").is_directory),
    lambda tf, g: g.stat("f").mtime_nsec // 10**9 == int(Path("f").stat().st_mtime),
    lambda tf, g: g.stat("nothing"),
    lambda tf, g: g.stat("a" * 300),
    lambda tf, g: sorted(g.listdir(b"d")),
    lambda tf, g: g.listdir("f"),
    lambda tf, g: walked(g.walk(".")),
    lambda tf, g: [[top for top, _, _ in g.walk("d", down)] for down in (True, False)],
    lambda tf, g: list(g.walk("f")),
    lambda tf, g: [g.join("a", "b/", "c"), g.join("a", "/b"), g.join("x://a", "b", "c")],
    lambda tf, g: [g.mkdir(p) for p in ("new", "d", "f", "")],
    lambda tf, g: g.mkdir("a/b"),
    lambda tf, g: [g.makedirs(p) for p in ("a/b/c/", "d", "link/a/b", "")],
    lambda tf, g: g.makedirs("f"),
    lambda tf, g: g.makedirs("f/a"),
    lambda tf, g: [g.remove(p) for p in ("f", "link", "dangling")],
    lambda tf, g: g.remove("empty"),
    lambda tf, g: g.remove("nothing"),
    lambda tf, g: [g.rmtree(p) for p in ("f", "d/")],
    lambda tf, g: g.rmtree("nothing"),
    lambda tf, g: [g.copy("d/x", "new"), g.copy("d/x", "f", overwrite=True)],
    lambda tf, g: g.copy("f", "d/x"),
    lambda tf, g: g.copy("f", "empty", overwrite=True),
    lambda tf, g: g.copy("nothing", "new"),
    lambda tf, g: g.copy("f", "nothing/new"),
    lambda tf, g: [g.rename("d", "new"), g.rename("f", "new/x", overwrite=True)],
    lambda tf, g: g.rename("f", "d/x"),
    lambda tf, g: g.rename("f", "empty", overwrite=True),
    lambda tf, g: g.rename("empty", "d", overwrite=True),
    lambda tf, g: g.rename("nothing", "new"),
)
def test_folders(case, check):
    check(case)


PATTERNS = r"""
    * d/* d/*/ */x **/x */*/* ./d/../d/x* d/ f dangling nothing/* f/* d/s/? d/[^x]* d/[!x]*
    d/s/y[0-9] d/s/y[[:digit:]] d/[[:alpha:].]* st\*r st[*]r []] [\]f] [e\-g] [z-a] d/[ {d,f}
"""


@pytest.mark.parametrize("pattern", PATTERNS.split())
def test_patterns(pattern, check):
    def case(tf, g):
        files = tf.data.Dataset.list_files([pattern, "f"], shuffle=False)
        return sorted(g.glob(pattern)), list(files.as_numpy_iterator()), len(files)

    check(case)


@each(
    lambda tf, g: tf.data.Dataset.list_files("nothing*"),
    lambda tf, g: tf.data.Dataset.list_files([["f"]]),
    lambda tf, g: sorted(tf.data.Dataset.list_files(tf.constant("d/*")).as_numpy_iterator()),
    lambda tf, g: g.glob(["f", "d/x*", "f", ""]),
)
def test_lists_of_files(case, check):
    check(case)


@pytest.mark.parametrize("name", feedline.io.gfile.__all__)
def test_signature(name):
    def parameters(tf):
        found = inspect.signature(getattr(tf.io.gfile, name)).parameters.values()
        return [(each.name, each.kind, each.default) for each in found]

    assert parameters(feedline) == parameters(tensorflow)
