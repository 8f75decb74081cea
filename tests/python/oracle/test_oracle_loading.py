"""Feedline works in a process to which TensorFlow has exported its own libraries."""

import subprocess
import sys

PROGRAM = """
import tensorflow
import feedline
print(feedline.strings.regex_replace("abbc", "b+", "X").numpy().decode())
"""


def test_feedline_may_be_imported_second():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "aXc\n")
