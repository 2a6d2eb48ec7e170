"""The agent stands in front of the right version of each function of glibc."""
import collections
import subprocess

import pytest

from harness import AGENT, SHIELDED_AGENT


def exported(library):
    """By name, the address of each version. The version is "" where there is none."""
    listing = subprocess.run(["nm", "-D", "--defined-only", library], check=True, text=True,
                             capture_output=True).stdout
    functions = collections.defaultdict(dict)
    for address, kind, symbol in map(str.split, listing.splitlines()):
        name, _, version = symbol.replace("@@", "@").partition("@")
        if kind != "A":
            functions[name][version] = address
    return functions


@pytest.mark.parametrize("agent", [AGENT, SHIELDED_AGENT], ids=["plain", "shielded"])
def test_functions_whose_versions_differ_are_interposed_by_version(lab, agent):
    loaded = lab.run("ldd", agent).stdout.split()
    libc = exported(next(word for word in loaded if word.endswith("/libc.so.6")))
    ours = exported(agent)
    assert "execve" in ours and "execve" in libc
    differing = [name for name in ours if len(set(libc[name].values())) > 1]
    assert [name for name in differing if "" in ours[name]] == []
