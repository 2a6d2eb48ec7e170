"""The first finding is right on a slow program, and absent once the program is fixed."""
import re

import pytest

from pairs import all_pairs, record

PAIRS = all_pairs()


def of_the_program(findings, code):
    """Other tests may fill the machine, and runprof is right to say so."""
    return [row for row in findings if row["code"] != "contended" or code == "contended"]


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: f"{pair.code}-{pair.name}")
def test_pair(lab, pair):
    run, findings = record(lab, pair, slow=True)
    assert findings[0]["message"].split()[:5] == run.stderr.partition("Finding")[2].split()[:5]
    first = of_the_program(findings, pair.code)[0]
    assert first["code"] == pair.code and re.search(pair.place, first["message"]), findings
    assert first["at_stake_s"] is None or 0 < first["at_stake_s"] <= run.metrics["wall_s"] + 1e-3
    assert lab.analyze(*first["command"].split()[1:])
    _, findings = record(lab, pair, slow=False)
    assert not [finding for finding in findings if finding["code"] == pair.code
                and re.search(pair.place, finding["message"])]
