"""Other tools' files. The samples in imports/ were written for these tests."""
import json
import pathlib
import random

import pytest

from harness import ANALYZE, MIB

SAMPLES = pathlib.Path(__file__).parent / "imports"
TIME_LOG = (SAMPLES / "time.log").read_text()
SACCT = (SAMPLES / "sacct-parsable.txt").read_text()
TRACE = (SAMPLES / "nextflow-trace.tsv").read_text()
PERFLOG = (SAMPLES / "reframe.csv").read_text()
THROUGHPUT, MEMORY = SAMPLES / "SMS.ne4/cpl-tput.log", SAMPLES / "SMS.ne4/cpl-mem.log"


def values(rows, *keys):
    return [tuple(row.get(key) for key in keys) for row in rows]


def warned(answer):
    return " ".join(warning["message"] for warning in answer["warnings"])


def statuses(lab):
    return [row["status"] for row in reversed(lab.rows("list"))]


def verdicts(lab, *arguments, status):
    return {row["metric"]: row["verdict"] for row in lab.rows("check", *arguments, status=status)}


@pytest.mark.parametrize("form", ["parsable", "columns"])
def test_sacct(lab, form):
    answer = lab.ask("import", SAMPLES / f"sacct-{form}.txt")
    assert values(answer["rows"], "name", "wall_s", "cpu_s", "largest_process_bytes") == [
        ("ocean", 93784, 777630, 1536 * MIB), ("model", 93600, 774000, 1536 * MIB),
        ("regrid", 179, 3598.5, 200 * MIB), ("ocean", 600, None, None), ("ocean", 40, 35.25, None)]
    step = answer["rows"][1]
    assert step["tags"] == {"job": "812", "step": "0", "cores": "128"}
    assert step["started"] == "2026-05-13T02:00:05Z"
    assert statuses(lab) == ["ok", "ok", "exit 3", "failed", "SIGTERM"]
    assert "1 row that had not ended" in warned(answer)


def test_sacct_periods_that_overlap(lab):
    answer = lab.ask("import", lab.write("twice.txt", SACCT.replace("\n", "|\n") * 2))
    assert len(answer["rows"]) == 5 and "7 rows that came twice" in warned(answer)


def test_nextflow(lab):
    align, sort, _ = lab.rows("import", SAMPLES / "nextflow-trace.tsv")
    assert values([align, sort], "name", "started", "wall_s", "cpu_s", "peak_rss_sum_bytes") == [
        ("ALIGN", "2026-05-13T10:00:00Z", 3670, 12845, 1536 * MIB),
        ("SORT", "2026-05-13T11:05:00Z", 0.75, 0.6, None)]
    assert align["tags"]["task"] == "liver" and "task" not in sort["tags"]
    assert "task_id" not in align and statuses(lab) == ["ok", "ok", "exit 137"]
    resumed = TRACE.replace("COMPLETED", "CACHED").replace("\n1\t", "\n9\t")
    assert lab.ask("import", lab.write("resumed.txt", resumed))["already_there"] == 3


def test_raw_nextflow(lab):
    text = "name,submit,realtime,%cpu,peak_rss\nA,1778666400250,2500,200.0,1048576\n"
    assert values(lab.rows("import", lab.write("raw.csv", text)), "started", "wall_s", "cpu_s",
                  "peak_rss_sum_bytes") == [("2026-05-13T10:00:00Z", 2.5, 5, MIB)]


def test_snakemake(lab):
    rows = lab.rows("import", SAMPLES / "benchmarks/align/liver.tsv",
                    SAMPLES / "benchmarks/sort.jsonl")
    assert values(rows, "name", "wall_s", "cpu_s", "peak_memory_bytes", "storage_read_bytes") == [
        ("align/liver", 1101.25, 1080.75, 2000 * MIB, 12.5 * MIB),
        ("align/liver", 0.0312, None, None, None), ("align/liver", 7.5, None, None, None),
        ("sort", 12.25, 20.5, 64 * MIB, MIB)]
    assert rows[-1]["tags"] == {"sample": "liver", "threads": "2"}


def test_hyperfine(lab):
    rows = lab.rows("import", SAMPLES / "hyperfine.json")
    assert values(rows, "name", "wall_s", "cpu_s") == [
        ("gzip -1 data", 1.5, None), ("gzip -1 data", 2.5, None), ("gzip -1 data", 2, None),
        ("gzip -9 data", 6.5, 1.5)]
    assert statuses(lab) == ["ok", "ok", "exit 1", "ok"] and rows[0]["tags"]["level"] == "1"
    rows = lab.rows("import", SAMPLES / "hyperfine.csv")
    assert values(rows, "name", "wall_s", "cpu_s", "tags") == [
        ("gzip -1 data", 2, 1.5, {"level": "1"}), ("gzip -9 a,b", 6.5, 6.375, {"level": "9"})]


@pytest.mark.parametrize("sample", ["reframe.csv", "reframe-3.log"])
def test_reframe(lab, sample):
    rows = lab.rows("import", SAMPLES / sample)
    assert values(rows, "name", "host", "started", "triad", "setup") == [
        ("Stream", "alpha:cpu", "2026-05-13T10:00:00Z", 21000.5, 1.25),
        ("Stream", "alpha:cpu", "2026-05-14T10:00:00Z", 10500.25, 1.25)]
    assert rows[0]["tags"] == {"job": "5000", "environ": "gnu", "threads": "8"}
    lab.analyze("bless", rows[0]["id"])
    assert verdicts(lab, status=1) == {"triad": "fail", "setup": "pass"}


def test_reframe_unit_that_tells_no_direction(lab):
    path = lab.write("a.log", PERFLOG.replace("MB/s", "points"))
    assert "--metric triad:higher" in warned(lab.ask("import", path, "--store", "other"))
    answer = lab.ask("import", path, "--metric", "triad:higher")
    lab.analyze("bless", answer["rows"][0]["id"])
    assert not answer["warnings"] and verdicts(lab, status=1)["triad"] == "fail"
    assert "no metric 'copy'" in lab.refusal(ANALYZE, "import", path, "--metric", "copy:higher")


def test_zstash_date_from_its_folder(lab):
    row, _ = lab.rows("import", SAMPLES / "performance_20260414/results.csv")
    assert (row["name"], row["started"], row["wall_s"]) == (
        "zstash", "2026-04-14T00:00:00Z", 1041.275)


def test_cells_with_units(lab):
    rows = lab.rows("import", SAMPLES / "units.csv")
    assert values(rows, "wall_s", "peak_memory_bytes", "solve_ms", "rate", "tags") == [
        (101.2, 1536 * MIB, 250, 14.5, {"jobid": "7001"}),
        (90, 512 * MIB, 300, 12.25, {"jobid": "7002"})]


def test_columns_that_release_1_read_otherwise_keep_the_id(lab):
    text = "name,started,wall_s,jobid,exit,solve\nm,2026-05-13T02:00:00Z,10,7001,3,2.5 s\n"
    assert values(lab.rows("import", lab.write("a.csv", text)), "id", "tags", "solve") == [
        ("9841b6650eff7964", {"jobid": "7001"}, 2.5)]
    assert statuses(lab) == ["exit 3"]


@pytest.mark.parametrize("imports", [
    [[THROUGHPUT, MEMORY]], [[THROUGHPUT], [MEMORY]], [[MEMORY], [THROUGHPUT]]])
def test_cime_logs_join(lab, imports):
    for paths in imports:
        rows = lab.rows("import", *paths)
    assert values(rows, "name", "commit", "throughput", "largest_process_bytes") == [
        ("SMS.ne4", "1a2b", 20.5, 1500.25 * MIB), ("SMS.ne4", "5d6e", 14.5, 2000.5 * MIB)]
    assert "peak_memory_bytes" not in rows[0]
    again = lab.ask("import", MEMORY, THROUGHPUT, MEMORY)
    assert (again["rows"], again["already_there"], len(lab.rows("list"))) == ([], 2, 2)
    assert "one process" in warned(again)
    lab.analyze("bless", "commit=1a2b")
    assert verdicts(lab, "--tolerance", "largest_process_bytes=10", status=1) == {
        "throughput": "fail", "largest_process_bytes": "fail"}


def test_cime_store_of_release_1(lab):
    lab.write("store/blessings/1.json", json.dumps({
        "name": "SMS.ne4", "parameters": "baseline=memory", "host": "", "format_version": 1,
        "runs": ["5360a76cef030bc3"], "metrics": {"peak_memory_bytes": [1573126144]}}))
    answer = lab.ask("import", THROUGHPUT, MEMORY, "--store", "store")
    assert [row["id"] for row in answer["rows"]] == [
        "3cf771bb5c1e2c7e", "f3d708d5195702ec", "5360a76cef030bc3", "5a828b5df26c1c34"]
    assert "two histories" in warned(answer)
    assert verdicts(lab, "5a828b5d", "--store", "store", status=1) == {"peak_memory_bytes": "fail"}
    (lab.folder / "store/blessings/1.json").unlink()
    assert lab.ask("import", THROUGHPUT, MEMORY, "--store", "store")["already_there"] == 4


def test_cime_of_late_2023(lab):
    old = lab.write("A/cpl-tput.log", "# sha:aaaaaaa date: 2023-11-02_10:00:00\n14.5")
    rows = lab.rows("import", old, SAMPLES / "ERS.f19/cpl-tput.log")
    assert values(rows, "name", "commit", "started", "throughput") == [
        ("A", "aaaaaaa", "2023-11-02T10:00:00Z", 14.5),
        ("ERS.f19", "aaaaaaa", "2023-11-02T10:00:00Z", 14.5),
        ("ERS.f19", "bbbbbbb", "2024-02-01T10:00:00Z", 12.5)]


def time_record(rank):
    return (TIME_LOG.replace("50.25", f"{50 + rank}.25").replace("2048", str(1024 * (rank + 1)))
            .replace("Exit status: 0", f"Exit status: {rank}"))


def interleave(chance, texts, cut):
    """Mixes the texts, which `cut` splits into the pieces that are written whole."""
    waiting, pieces = [cut(text) for text in texts], []
    while waiting:
        writer = chance.choice(waiting)
        for _ in range(chance.choice([1, 3, 20, 300, 900])):
            pieces += writer[:1]
            del writer[:1]
        waiting = [rest for rest in waiting if rest]
    return "".join(pieces)


def lines_of(text):
    return text.splitlines(keepends=True)


def is_of_one_rank(row):
    return row["user_s"] - 50.25 == row["largest_process_bytes"] / MIB - 1 and (
        row["name"], row["wall_s"], row["system_s"]) == ("model run", 60.5, 1.5)


@pytest.mark.parametrize("cut", [list, lines_of])
def test_interleaved_ranks_are_never_lost_or_mixed_silently(lab, cut):
    chance = random.Random(1)
    paths = [lab.write(f"{n}.log", time_record(4)
                       + interleave(chance, map(time_record, range(3)), cut) + time_record(5))
             for n in range(15)]
    tangled = 0
    for path in paths:
        answer = lab.ask("import", path, "--store", path.stem)
        assert all(map(is_of_one_rank, answer["rows"]))
        assert (len(answer["rows"]) < 5) == ("interleaved" in warned(answer))
        tangled += len(answer["rows"]) < 5
    assert tangled >= 3


def test_rank_that_starts_inside_the_command_of_another(lab):
    intruded = time_record(1).replace('"model', '"\tComodel')
    text = time_record(0) + intruded + time_record(2) + time_record(3)[3:] + time_record(4)
    rows = lab.rows("import", lab.write("job.log", text))
    assert values(rows, "name", "user_s") == [("model run", 50.25), ("model run", 54.25)]


@pytest.mark.parametrize("label", ["{}: ", "[{}] ", "[1,{}]<stderr>:"])
def test_labelled_ranks_are_all_read(lab, label):
    ranks = [[label.format(rank) + line for line in lines_of(time_record(rank))]
             for rank in range(4)]
    text = "".join(line for lines in zip(*ranks) for line in lines)
    rows = lab.rows("import", lab.write("job.log", text))
    assert [row["tags"]["rank"] for row in rows] == list("0123") and all(map(is_of_one_rank, rows))


def test_other_text_among_the_lines_of_time(lab):
    text = TIME_LOG.replace("\tSwaps", "step 3: done\n\tSwaps") + "Exit Status: 0\n"
    answer = lab.ask("import", lab.write("job.log", text))
    assert values(answer["rows"], "id", "cpu_s") == [("2d3f0147ad112063", 51.75)]
    assert not answer["warnings"]


@pytest.mark.parametrize("text, cause", [
    ("".join(2 * c for c in TIME_LOG), "the text of time -v is interleaved"),
    (TIME_LOG.replace("Page size", "Page si\tCommand bze") + TIME_LOG[10:], "interleaved"),
    ("JobID|JobName|State|ExitCode\n1|a|COMPLETED|0:0\n", "no time or memory in it; run: sacct"),
    (SACCT.replace("812.0", "812"), "line 5: job 812 comes twice"),
    (SACCT.replace("812.0", "81+"), "line 5: the id '81+' is cut short"),
    (SACCT.replace("00:10:00", "0.00694"), "line 7: Elapsed is '0.00694'"),
    (TRACE.replace("350.0%", "3.5"), "line 2: column %cpu: '3.5' has lost its %"),
    (TRACE.replace("realtime", "other"), "no realtime"),
    (PERFLOG.replace("10500.25,MB/s", "10.5,GB/s"), "line 3: triad is in 'GB/s'"),
    ("s\th:m:s\n1\t0:00:01\n#DIV/0!\t0:00:01\n", "line 3: column s: '#DIV/0!'"),
    ('{"results": [{"mean": 1,\n', "hyperfine's JSON is damaged")],
    ids=lambda text: text[:20])
def test_refusal_names_the_cause(lab, text, cause):
    assert cause in lab.refusal(ANALYZE, "import", lab.write("file", text))


@pytest.mark.parametrize("text, cause", [
    ("", "it is empty"), ("<html>", "HTML"), ('{"a": 1}', "it is JSON, but"),
    (b"\x1f\x8b\x08\x81", "gunzip"), ("hello\n", "no header"),
    ("0.00user 0.00system 0:00.20elapsed (0avgtext+0avgdata 9maxresident)k\n", "time -v"),
    ("status,ticket,hours,cost\nopen,7001,3,4\n", "has a column 'status', but")])
def test_unknown_file_is_told_the_formats(lab, text, cause):
    cause_and_formats = lab.refusal(ANALYZE, "import", lab.write("file", text))
    said, formats = cause_and_formats.split("import reads ")
    assert cause in said and "Slurm's sacct" in formats and "Nextflow" in formats


def as_spreadsheet(text, delimiter):
    rows = [line.split(delimiter) for line in text.splitlines()]
    rows[0] = [heading.upper() for heading in rows[0]]
    rows = [["Timings of May"], [], *rows, [""] * len(rows[0])]
    return "".join(";".join(row[::-1]) + "\r\n" for row in rows)


@pytest.mark.parametrize("sample, delimiter", [
    ("sacct-parsable.txt", "|"), ("nextflow-trace.tsv", "\t"), ("reframe.csv", ","),
    ("benchmarks/align/liver.tsv", "\t"), ("sacct-columns.txt", None), ("time.log", None),
    ("hyperfine.json", None), ("reframe-3.log", None), ("ERS.f19/cpl-tput.log", None)])
def test_saved_by_windows(lab, sample, delimiter):
    text = (SAMPLES / sample).read_text()
    saved = as_spreadsheet(text, delimiter) if delimiter else text.replace("\n", "\r\n")
    answer = lab.ask("import", SAMPLES / sample,
                     lab.write(sample, saved.replace(" ", "\u00a0").encode("utf-16")))
    assert len(answer["rows"]) == len(lab.rows("import", SAMPLES / sample, "--store", "clean"))
