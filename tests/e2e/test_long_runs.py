"""Recordings of long runs, generated through the real recorder."""
import h5py
import numpy
from pytest import approx

from harness import GENERATE, codes


def test_many_samples_are_folded_with_totals_and_phases_kept(lab):
    lab.run(GENERATE, "busy", "busy.h5", 200, 160, 10)
    summary = lab.ask("report", "busy.h5")
    with h5py.File(lab.folder / "busy.h5") as file:
        start, end, seconds, tid = (file["stack_samples"][name][:]
                                    for name in ("start_s", "time", "seconds", "tid"))
    assert summary["stacks"]["folded"] and len(seconds) < 0.7 * summary["stacks"]["rows"]
    assert seconds.sum() == approx(summary["stacks"]["covered_cpu_s"], rel=1e-9)
    assert numpy.bincount(tid, seconds)[1:] == approx(180, rel=1e-3)
    edges = [phase["end_s"] for phase in lab.rows("idle", "busy.h5")]
    assert len(edges) == 8 and not any(((start < edge) & (end > edge)).any() for edge in edges)


def test_list_reads_only_the_checkpoint_of_a_long_journal(lab):
    lab.run(GENERATE, "daemon", lab.store, 120000, 1)
    (journal,) = lab.store.glob("*.journal")
    exact = lab.ask("report", journal)["metrics"]
    # A reader that began at the start would stop here.
    with open(journal, "r+b") as file:
        file.seek(100000)
        file.write(bytes(100))
    assert "damaged" in codes(lab.ask("report", journal))
    (row,) = lab.rows("list")
    assert not row["complete"] and row["peak_memory_bytes"] == exact["peak_memory_bytes"]
    assert (row["wall_s"], row["cpu_s"]) == approx((120000, exact["cpu_s"]), rel=0.0021)
