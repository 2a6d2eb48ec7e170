"""Runs the cmocka programs of tests/unit, so that one report holds every result."""
import pytest

from harness import BUILD, ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/unit/*.c")))
def test_unit(lab, name):
    result = lab.run(BUILD / "unit" / name, status=None)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "PASSED" in result.stdout + result.stderr
