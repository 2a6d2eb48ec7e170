"""make install, and what it installs. tests/packages.sh tries the packages."""
import os
import re

import pytest

from harness import BUILD, ROOT, TRUTH, read_until


@pytest.fixture
def prefix(lab):
    lab.run("make", "-C", ROOT, "-o", "all", "install", f"BUILD={BUILD}", "PREFIX=/opt/x",
            f"DESTDIR={lab.folder}/stage")
    return lab.folder / "stage/opt/x"


def test_install_move_and_uninstall(lab, prefix):
    moved = prefix.rename(lab.folder / "moved")
    lab.run(moved / "bin/runprof", "--stacks", TRUTH, "split", 0.3, 0)
    assert "split_a" in lab.run(moved / "bin/runprof-analyze", "report").stdout
    assert (moved / "share/man/man1/runprof.1").exists()
    lab.run("make", "-C", ROOT, "uninstall", f"PREFIX={moved}")
    assert not [path for path in moved.rglob("*") if path.is_file()]


@pytest.mark.parametrize("shell, setup", [
    ("bash --norc", ". {}/share/bash-completion/completions/runprof"),
    ("zsh -f", "fpath+=({}/share/zsh/site-functions); autoload compinit; compinit -u -D")])
def test_completion(lab, prefix, shell, setup):
    terminal, inner = os.openpty()
    lab.start(lab.need(shell.split()[0]), shell.split()[1], "-i", stdin=inner, stdout=inner,
              stderr=inner, env={"PATH": f"{prefix}/bin:/usr/bin:/bin", "TERM": "vt100"})
    os.write(terminal, f"{setup.format(prefix)}; echo $((6 * 7))ready\n".encode())
    read_until(terminal, "42ready")
    lab.write("history.svg", "")
    for typed, completed in [("runprof -n x cat hist", "ory.svg"), ("runprof -o hist", "ory.svg"),
                             ("runprof -n x printen", "v"), ("runprof --foll", "ow"),
                             ("runprof-analyze capac", "ity"),
                             ("runprof-analyze hot --interp", "reter")]:
        os.write(terminal, f"\x15{typed}\t".encode())
        read_until(terminal, rf"(?s){typed[-3:]}.*{completed}")


def test_one_version_everywhere(lab):
    version = lab.analyze("--version").split()[1]
    assert re.search(r"version: (\S+)", (ROOT / "packaging/conda/recipe.yaml").read_text())[1] == \
        version
