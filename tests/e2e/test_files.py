"""`files`: exact counts for each file, and counting that never harms the job."""
import pytest
from pytest import approx

from harness import MIB, PYTHON, WORKLOADS, by

FILES = WORKLOADS / "files"
UNCOUNTED = "[not counted]"
agents = pytest.mark.parametrize("agent", [["--stacks=250"], ["--running-stacks=shielded"]],
                                 ids=["plain", "shielded"])


def files(lab, *options):
    """By the path from the test's folder."""
    return {row["path"].replace(f"{lab.folder}/", ""): row
            for row in lab.rows("files", "--top", 0, *options)}


def written(lab):
    return {name: row["write_bytes"] for name, row in files(lab, "--by", "file").items()
            if row["write_bytes"] and name != UNCOUNTED}


@agents
def test_every_call_is_counted_and_the_rest_is_a_row(lab, agent):
    run = lab.record(*agent, FILES, "every_call")
    rows = files(lab)
    keys = "read_bytes write_bytes reads writes syncs calls".split()
    assert [rows["data"][key] for key in keys] == [550, 500, 8, 5, 2, 15]
    assert [rows["copy"][key] for key in keys] == [0, 50, 0, 2, 0, 2]
    assert rows.get("buffered", {}).get("write_bytes") is None
    assert rows[UNCOUNTED]["write_bytes"] == MIB and rows[UNCOUNTED]["calls"] is None
    assert sum(row["read_bytes"] or 0 for row in rows.values()) == run.metrics["syscall_read_bytes"]


@agents
@pytest.mark.parametrize("case, expected", [
    ("reuses", dict.fromkeys("close fclose syscall dup2 dup3 freopen close_range unlinked".split(),
                             10)),
    ("children", {"parent": 400, "vforked": 7, "killed": 9}),
    ("keeps_errno", {"data": 64 * 4096}),
    ("cancels", {"cleanup": 10}),
    ("threads", {"/dev/null": 160000}),
    ("limited", {"data": 10})])
def test_hazard_is_harmless_and_counted(lab, agent, case, expected):
    lab.record(*agent, FILES, case)
    assert written(lab) == expected


@agents
def test_signal_handlers_may_use_files_at_any_moment(lab, agent):
    lab.record(*agent, FILES, "handlers")
    from_handler = (lab.folder / "handler").stat().st_size
    assert from_handler > 5
    assert written(lab) == {"interrupted": 20000, "handler": from_handler, "after": 3}
    assert "/proc/**" not in files(lab, "--by", "file"), "the agent's own look-ups"


def test_look_alike_names_are_one_row(lab):
    lab.record("--stacks", FILES, "many", 40)
    rows = files(lab)
    assert (rows["part-*.dat"]["files"], rows["part-*.dat"]["write_bytes"]) == (40, 120)
    assert rows["large.nc"]["size_bytes"] == rows["large.nc"]["read_bytes"] == 2 * MIB
    assert written(lab) == {f"part-{i}.dat": 3 for i in range(40)}
    assert UNCOUNTED in lab.analyze("files", "--by", "file", "--top", 3)


def test_a_pattern_keeps_the_numbers_that_its_files_share(lab):
    lab.record("--stacks", "sh", "-c", """
for y in 1 2 3; do mkdir y$y; for m in 8 9 10; do echo >y$y/v2.h0.$m.nc; done; done""")
    assert files(lab)["y*/v2.h0.*.nc"]["files"] == 9


def test_a_crowded_table_loses_no_bytes_and_no_large_file(lab):
    lab.record("--stacks", FILES, "many", 8000)
    counts = written(lab)
    assert sum(counts.values()) == 3 * 8000 and counts["*.dat"] > 3
    rows = files(lab)
    assert rows["large.nc"]["read_bytes"] == 2 * MIB and len(rows) < 10


def test_decompressing_goes_to_the_file_that_was_read(lab):
    lab.run(PYTHON, "-c", """
import gzip, random
text = "".join(random.choices("abcdefgh", k=1 << 21)).encode()
open("plain", "wb").write(text); open("packed", "wb").write(gzip.compress(text, 1))""")
    run = lab.record("--stacks=250", PYTHON, "-c", """
import gzip, time
spent_s = 0
while spent_s < 0.5:
    open("plain", "rb").read()
    start_s = time.process_time()
    gzip.open("packed").read()
    spent_s += time.process_time() - start_s
open("plain", "rb").read()
while time.process_time() < 1: sum(range(9999))
print(spent_s)""")
    rows = files(lab)
    assert rows["packed"]["cpu_s"] == approx(run.truth, rel=0.3)
    assert rows["packed"]["decode_s"] > 0.3 and rows["plain"]["cpu_s"] < 0.2
    assert rows["plain"]["read_bytes"] > rows["packed"]["read_bytes"]


def test_without_stacks_only_the_totals_are_known(lab):
    run = lab.record(FILES, "every_call")
    [row] = lab.rows("files")
    assert (row["path"], row["calls"], row["cpu_s"]) == (UNCOUNTED, None, None)
    assert row["write_bytes"] == run.metrics["syscall_write_bytes"] > MIB


def test_paths_keep_no_secret_and_can_be_left_out(lab):
    secret = "s3cr3t-0f-the-j0b"
    lab.record("--stacks", "sh", "-c", 'echo text >"out-$API_TOKEN"; echo a | cat',
               env={"API_TOKEN": secret})
    text = lab.analyze("files")
    assert "/out-REDACTED" in text and secret not in text
    anonymous = by("path", lab.rows("files", "--anonymize"))
    assert "[pipes]" in anonymous and not [path for path in anonymous if "/" in path]
    assert 5 in [row["write_bytes"] for row in anonymous.values()]
