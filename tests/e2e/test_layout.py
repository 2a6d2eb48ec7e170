"""The shape of the source tree. A .c file and the .h of the same name are one unit."""
import graphlib
import pathlib
import re

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
MAY_USE = {"proc": [], "unwind": ["proc"], "writer": ["proc"],
           "sampler": ["unwind", "writer", "proc"], "analyze": ["writer", "proc"]}
SOURCES = sorted(path for room in MAY_USE for path in (ROOT / room).rglob("*.[ch]"))


def includes():
    """Each file and one that it includes, both from the root."""
    return [(path.relative_to(ROOT), pathlib.Path(name)) for path in SOURCES
            for name in re.findall(r'^\s*#\s*include\s+"(.+?)"', path.read_text(), re.M)]


def test_includes_are_spelled_from_the_root():
    assert len(includes()) > len(SOURCES) > 0
    assert [f"{user}: {used}" for user, used in includes()
            if ".." in used.parts or not (ROOT / used).is_file()] == []


def test_rooms_depend_one_way():
    assert [f"{user}: {used}" for user, used in includes()
            if used.parts[0] not in [user.parts[0], *MAY_USE[user.parts[0]]]] == []


def test_no_include_cycles():
    units = graphlib.TopologicalSorter()
    for user, used in includes():
        if user.with_suffix("") != used.with_suffix(""):
            units.add(str(used.with_suffix("")), str(user.with_suffix("")))
    try:
        units.prepare()
    except graphlib.CycleError as error:
        pytest.fail(" includes ".join(error.args[1]))


def test_headers_open_with_their_purpose():
    assert [str(path.relative_to(ROOT)) for path in SOURCES
            if path.suffix == ".h" and not re.match(r"/\*\s+\S+ \S+", path.read_text())] == []
