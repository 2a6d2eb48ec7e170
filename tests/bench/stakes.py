"""What a finding says is at stake, against what the fix saves."""
import os
import statistics

import pytest

from pairs import all_pairs, record

PARTS = ["stakes"]
SCALE, REPEATS = 2, 3


def stakes(lab):
    """PAIRS='gil lock' picks codes."""
    for pair in all_pairs():
        if pair.code not in os.environ.get("PAIRS", pair.code).split():
            continue
        claimed, saved = [], []
        for _ in range(REPEATS):
            try:
                slow, findings = record(lab, pair, True, SCALE)
            except pytest.skip.Exception:
                break
            claimed += [row["at_stake_s"] for row in findings if row["code"] == pair.code]
            if None in claimed:
                break
            fixed, _ = record(lab, pair, False, SCALE)
            saved.append(slow.metrics["wall_s"] - fixed.metrics["wall_s"])
        if None in claimed or not saved:
            continue
        claimed_s, saved_s = statistics.median(claimed or [0]), statistics.median(saved)
        yield (f"At stake in `{pair.code}`, {pair.name}", "within 30% of the saving",
               f"{claimed_s:.2f} s against {saved_s:.2f} s",
               abs(claimed_s - saved_s) <= 0.3 * saved_s)
