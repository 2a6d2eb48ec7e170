"""Files as people really save them."""
import pytest

from harness import ANALYZE, MIB, TIME, TRUTH

CLEAN = """name,started,host,wall_s,peak_memory_bytes,queue
café,2026-05-01T02:00:00Z,node17,1101.25,2147483648,debug
café,2026-05-13T14:30:00Z,node17,99.8,,long
"""


def dated(first, second):
    return CLEAN.replace("2026-05-01T02:00:00Z", first).replace("2026-05-13T14:30:00Z", second)


VARIANTS = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows code page": CLEAN.encode("cp1252"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1101", "1.101"),
    "thousands": CLEAN.replace("2147483648", '"2,147,483,648"').replace("99.8,", "99.8,N/A"),
    "case and spaces": CLEAN.replace("name,started,host,wall_s", " Name , STARTED,Host,Wall s"),
    "title and blanks": "Timings, May\n\n" + CLEAN.replace("\n", ",,\n,,,\n"),
    "units and a total": CLEAN.replace("queue\n", "queue\n,,,s,B,\n") + "Total,,,1201.05,,\n",
    "day first": dated("01/05/2026 02:00", "13/05/2026 14:30"),
    "month first": dated("5/1/26 2:00 AM", "5/13/26 2:30 PM"),
    "dots": dated("01.05.2026 02:00:00", "13.5.2026 14:30"),
    "names and zones": dated("1 May 2026 04:00 +02:00", '"May 13, 2026 14:30"'),
    "numbers for dates": dated("46143.0833333", "1778682600"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_same_runs_as_the_clean_file(lab, variant):
    first, second = lab.rows("import", lab.write("saved.csv", VARIANTS[variant]))
    assert (first["name"], first["started"], first["wall_s"], first["tags"]) == (
        "café", "2026-05-01T02:00:00Z", 1101.25, {"queue": "debug"})
    assert first["peak_memory_bytes"] == 2 ** 31 and "peak_memory_bytes" not in second
    again = lab.ask("import", lab.write("clean.csv", CLEAN))
    assert (again["rows"], again["already_there"]) == ([], 2)


@pytest.mark.parametrize("text, cause, cure", [
    (dated("01/05/2026", "02/05/2026"), "line 2: column started: '01/05/2026' may", "--dates=dmy"),
    ("name;wall_s\na;1,234\n", "line 2: column wall_s: '1,234' may", "--decimal=comma"),
    (CLEAN.replace("99.8", "fast"), "line 3: column wall_s: 'fast' is not a number", None),
    (CLEAN.replace("99.8", "99,8"), "line 3: 7 cells", None),
    (CLEAN.replace("05-13", "02-31"), "line 3: column started", None),
    (CLEAN.replace("long", '"long'), "line 3: a quotation mark", None),
    ("name,wall_s\nm,1\nname,wall_s,cpu_s\nm,3,4\n", "line 3: a second header", None),
    ("name,wall_s,cpu_s\nm,1,9\nname,cpu_s,wall_s\nm,9,1\n", "line 3: a second header", None),
    ("name,wall_s\nm,100\nm,timeout\n", "line 3: column wall_s: 'timeout'", None),
    (dated("26-05-01", "26-05-02"), "year first or last", "--dates=dmy"),
    ("wall_s,name\n1,m\n#DIV/0!,m\n", "line 3: column wall_s: '#DIV/0!'", None),
    ("name,wall_s\nm,3 GB\n", "'3 GB' is not a time", None),
    ("name,wall_s\nm,1:30\n", "hours and minutes, or minutes and seconds", None),
    ("name,date,t\nm,2026-01-01,1.5 min\nm,2026-01-02,80\n", "'80' has no unit", None),
    ("name,t:higher\nm,1.5 MB/s\nm,2 GB/s\n", "'2 GB/s' is not in MB/s", None),
    ("name,jobid,elapsed,mem\nm,7001,5,6\n", "has a column 'name', but", "--metric=elapsed"),
    ("a,b\n1,2\n", "no header", None), ("PK\3\4\0\0", "not text", None)])
def test_nothing_is_half_imported(lab, text, cause, cure):
    assert cause in lab.refusal(ANALYZE, "import", lab.write("good.csv", CLEAN),
                                lab.write("bad.csv", text))
    assert lab.rows("list") == []
    assert not cure or lab.rows("import", "bad.csv", cure)


@pytest.mark.parametrize("rows, line", [
    (b"mod\xc3\xa8le,10\ncaf\xe9,11\n", 3), (b"caf\xe9,11\rmod\xc3\xa8le,10\r", 2),
    (b"a,1\r\nb,2\r\nmod\xc3\xa8le caf\xe9,10\r\n", 4), (b"a,1\nundefined \x81,2\n", 3)])
def test_mixed_encodings_are_refused(lab, rows, line):
    message = lab.refusal(ANALYZE, "import", lab.write("mixed.csv", b"name,wall_s\n" + rows))
    assert f"mixed.csv: line {line} " in message and "--encoding" in message
    assert lab.rows("list") == []


@pytest.mark.parametrize("encoding, name", [
    ("KOI8-R", "модель"), ("SHIFT_JIS", "海洋"), ("UTF-16LE", "modèle"), ("CP1258", "ocean")])
def test_named_encoding(lab, encoding, name):
    text = f"wall_s,name\n10,{name}"
    (row,) = lab.rows("import", lab.write("a.csv", text.encode(encoding)), "--encoding", encoding)
    assert (row["name"], row["wall_s"]) == (name, 10)
    assert lab.ask("import", lab.write("b.csv", text))["already_there"] == 1


def test_wrong_encoding(lab):
    path = lab.write("a.csv", CLEAN.encode("cp1252"))
    assert "line 2 is not in" in lab.refusal(ANALYZE, "import", path, "--encoding", "UTF-8")
    assert "'runes' is not known" in lab.refusal(ANALYZE, "import", path, "--encoding", "runes")


def test_ids_are_those_of_release_1(lab):
    rows = lab.rows("import", lab.write("a.csv", CLEAN + CLEAN.splitlines()[-1]))
    assert [row["id"] for row in rows] == [
        "268a42a7d536656b", "106a5c339b741ab8", "6d5ab14ebc41f91b"]


def test_rows_that_look_like_remarks(lab):
    text = ("build,name,wall_s\n# host, version, build\n#3fa,m,9\n#12,m,100\n13,m,3\nb,m,n/a\n"
            "Total,all,103\n")
    rows = lab.rows("import", lab.write("a.csv", text))
    assert [row.get("wall_s") for row in rows] == [100, 3, None]
    assert "1 row named Total" in lab.ask("import", "a.csv")["warnings"][0]["message"]


@pytest.mark.parametrize("column, good, bad", [
    ("status", "COMPLETED", "FAILED"), ("exit_status", 0, -9), ("signal", 0, 9),
    ("failed", "false", "TRUE"), ("complete", "Y", "0.0")])
def test_failed_runs_stay_failed(lab, column, good, bad):
    lab.analyze("import", lab.write("a.csv", f"wall_s,{column}\n1,{good}\n2,{bad}\n"))
    assert [(row["wall_s"], row["failed"]) for row in lab.rows("list")] == [(2, True), (1, False)]


def test_our_own_list(lab):
    lab.record("-t", "kind=x", "false", status=1)
    lab.analyze("list", "--format", "csv", "-o", "list.csv")
    lab.analyze("import", "list.csv", "--store", "other")
    (row,) = lab.rows("list", "--store", "other")
    assert row["failed"] and row["tags"] == {"kind": "x"}


def test_zstash_results(lab):
    text = "test_label,operation,elapsed_seconds\nrun,create,41.27\nrun,create,41.27\n"
    first, _ = lab.rows("import", lab.write("zstash_results_20260414.csv", text))
    assert (first["started"], first["wall_s"]) == ("2026-04-14T00:00:00Z", 41.27)
    assert first["tags"] == {"test_label": "run", "operation": "create"}
    assert "file's name" in lab.refusal(ANALYZE, "import", lab.write("results.csv", text))


def test_gnu_time_log(lab):
    for job in ([TRUTH, "hold", 30, 0.1], ["sh", "-c", "exit 3"]):
        lab.run(TIME, "-v", "-a", "-o", "log", *job, status=None)
    held, _ = lab.rows("import", "log")
    assert held["name"] == "truth hold" and held["wall_s"] >= 0.1
    assert held["largest_process_bytes"] / MIB == pytest.approx(31, abs=2)
    assert [row["status"] for row in lab.rows("list")] == ["exit 3", "ok"]
    for command in ("report", "memory", "idle", "procs", "hot"):
        assert "nan" not in lab.analyze(command, held["id"])
    cut = lab.write("cut", (lab.folder / "log").read_text()[:300])
    assert "line 1" in lab.refusal(ANALYZE, "import", cut)
