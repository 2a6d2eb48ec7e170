"""Tests on other kernels and machines, under emulation: `make test-platforms`."""
import pathlib
import sys

import pytest

sys.path.insert(0, str(pathlib.Path(__file__).parents[1] / "e2e"))
pytest.register_assert_rewrite("harness", "guest")

from guest import Guest  # noqa: E402
from harness import Lab  # noqa: E402


@pytest.fixture(scope="module")
def boot(tmp_path_factory):
    """boot("amd64", "6.1", SWAP="512M") gives a guest, which runs until the file's tests end."""
    labs = []

    def start(architecture, linux, **settings):
        labs.append(Lab(tmp_path_factory.mktemp("guest")))
        return Guest(labs[-1], architecture, linux, **settings)
    yield start
    for lab in labs:
        lab.close()
