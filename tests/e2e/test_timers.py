"""Spans as metrics, across ranks, and from a model's own timer files."""
import gzip
import os
import shutil
import sqlite3

import pytest
from pytest import approx

from harness import ANALYZE, ROOT, RUNPROF, by, codes
from made_up import rewritten
from test_cluster import launcher, needs_root
from test_launchers import LOOPBACK


def profile(ocean=410.5, date="Tue Mar  3 04:05:06 2026"):
    def line(name, seconds):
        return f"    {name}  {seconds:10.3f} seconds   {seconds / 5:10.3f} seconds/mday   " \
               "      2.88 myears/wday \n"
    return ("---------------- TIMING PROFILE ---------------------\n"
            "  Case        : coupled\n  LID         : 77.260303-035001\n  Machine     : cirrus\n"
            f"  Curr Date   : {date}\n  run length  : 5 days (5.0 for ocean)\n\n"
            "  Overall Metrics: \n    Model Throughput:         2.37   simulated_years/day \n\n"
            "    Init Time   :      31.250 seconds \n"
            "    Run Time    :     500.000 seconds      100.000 seconds/day \n"
            "    Final Time  :       0.125 seconds \n\n"
            "    Estimated Ocn Init Run Time   :       1.000 seconds \n"
            "CPL Run Time represents time in CPL pes alone\n\n"
            + line("TOT Run Time:", 500) + line("ATM Run Time:", 300) + line("OCN Run Time:", ocean)
            + line("CPL COMM Time:", 12) + "  CPL:OCN_RUN      <---->    80.000:  82.100\n")


def statistics(ocean=130.0, extra=""):
    return ("\n***** GLOBAL STATISTICS (     4 MPI TASKS) *****\n\n$Id: gptl.c $\n\n"
            "name               on  processes  threads        count      walltotal   "
            "wallmax (proc   thrd  )   wallmin (proc   thrd  )\n"
            f'"CPL:OCN_RUN"       -          4        4 9.600000e+02   {ocean + 299:12.6e} '
            f"{ocean:9.3f} (     2      0)    99.000 (     1      0)\n"
            '"o:halo (a, b) 2"   -          2        4 8.000000e+00   2.000000e+00     '
            f"0.750 (     3      1)     0.250 (     2      0)\n{extra}\n")


def written_by_job(lab, files, *options, then="true", **more):
    for name, contents in files.items():
        lab.write(f"source/{name}", contents)
    return lab.record(*options, "sh", "-c", f"mkdir -p timing; cp source/* timing; {then}", **more)


def as_rank(rank, ranks):
    return {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": ranks}


def night(lab, job, *ranks):
    """Each rank reports its seconds by label."""
    for rank, spans in enumerate(ranks):
        lines = "".join(f"[PERF] {label}: {seconds} s\n" for label, seconds in spans.items())
        lab.record("--marks", "-n", "model", "-t", f"job={job}", "-t", f"rank={rank}",
                   "-t", "step=0", "-t", f"ranks={len(ranks)}", "printf", "%s", lines)


def spread(row):
    return [row[key] for key in ("min_s", "min_rank", "mean_s", "max_s", "max_rank")]


# The wrapper's own figures are noise in runs this brief.
ONLY_TIMERS = ["--tolerance", "wall_s=1e9,cpu_s=1e9,peak_memory_bytes=1e9"]


@pytest.mark.parametrize("kind", ["openmpi", "mpich", pytest.param("slurm", marks=needs_root)])
def test_gate_names_the_timer_and_the_rank(lab, kind):
    lab.write("model", """rank=${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$SLURM_PROCID}}
        [ "$rank" = 2 ] && ocean=$1 || ocean=1000
        echo "[PERF] OCN: $ocean s"; echo "[PERF] ATM: 2000 s\"""")
    start = launcher(lab, kind)
    cluster, start = (start[:3], start[3:]) if kind == "slurm" else ([], start)
    lab.run(*cluster, "sh", "-ec", 'for ocean in 1000 1010 1300; do "$@" $ocean; done',
            "sh", *start,
            RUNPROF, "--marks", "-n", "model", "sh", "model",
            env=LOOPBACK)
    lab.analyze("bless", "last~2")
    assert lab.ask("check", "last~1", *ONLY_TIMERS)["verdict"] == "pass"
    rows = lab.rows("check", "job=last", *ONLY_TIMERS, status=1)
    assert [(row["metric"], row["rank"], row["change_percent"]) for row in rows
            if row["verdict"] == "fail"] == [("span.OCN", 2, approx(30))]
    text = lab.analyze("check", *ONLY_TIMERS, "--junit", "gate.xml", status=1)
    assert "span.OCN: " in text and "rank 2" in text
    assert "rank 2" in (lab.folder / "gate.xml").read_text()


def test_ranks_that_lack_a_label_are_not_zeros(lab):
    night(lab, 1, {"ATM": 4}, {"ATM": 6, "OCN": 9}, {"ATM": 2, "OCN": 3})
    night(lab, 2, {"ATM": 4}, {"ATM": 6, "OCN": 9}, {"ATM": 2, "OCN": 27})
    for window in ([], ["--from", 0]):
        rows = by("label", lab.rows("spans", "job=1", *window))
        assert spread(rows["ATM"]) == [2, 2, 4, 6, 1]
        assert spread(rows["OCN"]) == [3, 2, 6, 9, 1] and rows["OCN"]["ranks"] == 2
    assert "spans job=2" in lab.analyze("spans")
    answer = lab.ask("compare", "job=1", "job=2", "--metric", "span.OCN")
    assert [(row["base"], row["new"]) for row in answer["rows"]] == [(9, 27)]
    assert [(row["label"], row["change_s"], row["base_rank"], row["new_rank"])
            for row in answer["spans"]] == [("OCN", 18, 1, 2)]
    lab.analyze("delete", lab.rows("list", "job=2,rank=2")[0]["id"], "--yes")
    assert "missing-ranks" in codes(lab.ask("spans", "job=2"))


def test_labels_with_any_punctuation(lab):
    labels = ["a", "a,b", "CPL:RUN loop", "k=v, x=y", "f[i]*"]
    for job, seconds in enumerate((1000, 1200)):
        night(lab, job, dict.fromkeys(labels, seconds))
    names = [f"span.{label}" for label in labels]
    rows = lab.rows("stats", "job=0", "--metric", ",".join([*names, "wall_s"]))
    assert [row["metric"] for row in rows] == [*names, "wall_s"]
    assert lab.rows("list", "job=1", "--metric", names[3])[0][names[3]] == 1200
    lab.analyze("bless", "job=0")
    limits = "span.*=7,span.a,b=25,span.k=v, x=y=30%,span.f[i]*=21"
    rows = by("metric", lab.rows("check", *ONLY_TIMERS, "--tolerance", limits, status=1))
    assert [(rows[name]["tolerance_percent"], rows[name]["verdict"]) for name in names] == [
        (7, "fail"), (25, "pass"), (7, "fail"), (30, "pass"), (21, "pass")]
    assert "no span 'b'" in lab.refusal(ANALYZE, "check", "--tolerance", "span.b=5")
    assert "span.LABEL" in lab.refusal(ANALYZE, "check", "--tolerance", "a=5")
    assert "no span 'z*'" in lab.refusal(ANALYZE, "trend", "name=model", "--metric", "span.z*")


def test_which_timers_are_gated(lab):
    night(lab, 1, {"main": 10000, "brief": 1, "grows": 1, "gone": 5000})
    night(lab, 2, {"main": 10000, "brief": 2, "grows": 900, "added": 5000})
    lab.analyze("bless", "job=1")

    def verdicts(*options):
        return {row["metric"][5:]: row["verdict"]
                for row in lab.rows("check", *options, status=None)
                if row["metric"].startswith("span.")}
    usual = {"main": "pass", "grows": "fail", "gone": "fail"}
    assert verdicts() == usual
    assert verdicts("--tolerance", "span.brief=5,span.added=5") == {
        **usual, "brief": "fail", "added": "no-baseline"}
    assert verdicts("--metric", "span.gone") == {"gone": "fail"}
    lab.analyze("bless", "job=2", "--metric", "span.grows,span.brief")
    assert verdicts() == {**usual, "grows": "pass", "brief": "pass"}


def test_spans_of_release_1(lab):
    shutil.copytree(ROOT / "tests/format1", lab.store)
    (span,) = lab.rows("spans", "finished")
    (row,) = lab.rows("stats", "finished", "--metric", "span.*")
    assert (row["metric"], row["median"]) == (f"span.{span['label']}", span["total_s"])
    assert lab.ask("check", "finished")["verdict"] == "pass"


def test_trend_and_scale_through_an_index_that_may_be_damaged(lab):
    for day in range(1, 17):
        lab.write(f"coupled/timing/e3sm_timing_stats.5.2603{day:02}-010000",
                  statistics(100 if day < 9 else 130))
    rows = lab.rows("import", *sorted(lab.folder.glob("coupled/timing/*")))
    assert (rows[0]["name"], rows[0]["started"]) == ("coupled", "2026-03-01T01:00:00Z")
    lab.analyze("list")
    index = lab.store / ".timers.sqlite"
    assert not index.exists()

    def steps():
        return [(row["metric"], row["change_percent"]) for row in lab.rows("trend", "name=coupled")]
    assert steps() == [("span.CPL:OCN_RUN", approx(30))]
    written = index.stat().st_ino
    assert steps() == [("span.CPL:OCN_RUN", approx(30))] and index.stat().st_ino == written
    with sqlite3.connect(index) as database:
        database.execute("update runs set timers = substr(timers, 1, 30)")
    assert steps() == [("span.CPL:OCN_RUN", approx(30))]
    index.write_text("no database")
    assert "<svg" in lab.analyze("plot", "name=coupled", "--metric", "span.CPL:OCN_RUN")
    lab.run(RUNPROF, "--marks", "--param", "n=1,2,4", "sh", "-c", 'echo "[PERF] x: $(({n}*{n})) s"')
    (row,) = lab.rows("scale", "battery=last", "--by", "n", "--metric", "span.x")
    assert row["exponent"] == approx(2)


@pytest.mark.parametrize("function, library, excluded_s", [("opal_progress", "libmpi.so.40", 70),
                                                           ("solve", "libsolve.so", 100)])
def test_wall_time_of_a_job_without_its_files(lab, function, library, excluded_s):
    """Rank 0 waits 30 s of 100 for files. Rank 1 spends 60 s in that function."""
    lab.store.mkdir()
    for rank, io_s in enumerate((30, 0)):
        path = rewritten(lab, {
            "frames": ["function module kind", (function, library, 0), ("step", "model", 0)],
            "": ["time cpu_s", *((time, time) for time in range(101))],
            "stack_samples": ["time start_s seconds process tid stack activity file flags",
                              (60, 0, 60, 0, 1, 0, 0, -1, 0), (100, 60, 40, 0, 1, 1, 0, -1, 0)],
            "stacks": ["frame parent", (0, -1), (1, -1)],
        }, id=f"{rank:016}", tags={"job": "7", "rank": str(rank)}, started_unix_us=1e15,
            stacks={"hz": 100},
            metrics={"wall_s": 100, "io_wait_s": io_s, "wall_excluding_io_s": 100 - io_s})
        shutil.move(lab.folder / path, lab.store / f"{rank}.h5")
    lab.analyze("bless", "job=7")
    row = by("metric", lab.rows("check", "job=7", "--tolerance", "wall_excluding_io_s=5"))[
        "wall_excluding_io_s"]
    assert (row["baseline"], row["value"], row["verdict"]) == (excluded_s, excluded_s, "pass")


def test_a_job_is_told_the_true_reason(lab):
    night(lab, 1, {}, {})
    assert "--stacks" in lab.refusal(ANALYZE, "bless", "job=1", "--metric", "wall_excluding_io_s")
    assert "add rank=N" in lab.refusal(ANALYZE, "bless", "job=1", "--metric", "cpu_efficiency")


def test_files_as_cime_leaves_them(lab):
    run = written_by_job(lab, {
        "e3sm_timing.coupled.77": profile(), "model_timing_stats": statistics(),
        "e3sm_timing_stats.77.gz": gzip.compress(statistics().encode()), "timing.77.saved": "",
    }, "--timers", "timing/*", then="mkfifo timing/pipe; exit 3", status=3)
    assert not {"no-timers", "timers-dropped"} & run.warnings and "8 read" in run.stderr
    assert (run.metrics["throughput"], run.summary["better"]) == (2.37, {"throughput": "higher"})
    rows = by("label", lab.rows("spans"))
    assert {label: row["total_s"] for label, row in rows.items()} == {
        "TOT": 500, "OCN": 410.5, "ATM": 300, "Init": 31.25, "Final": 0.125, "CPL COMM": 12,
        "CPL:OCN_RUN": 130, "o:halo (a, b) 2": 0.75}
    assert spread(rows["CPL:OCN_RUN"]) == [99, 1, 107.25, 130, 2]
    assert spread(rows["o:halo (a, b) 2"]) == [0.25, 2, 0.5, 0.75, 3]
    assert spread(rows["OCN"]) == [None, None, None, 410.5, None]
    assert "timers-left-out" in codes(lab.ask("spans", "--from", "0.000001"))


@pytest.mark.parametrize("command, cause", [
    ("true", "before this run"), ("gzip stats", "before this run"),
    ("mv stats stats.1", "before this run"), ("rm stats", "no file matches"),
    ("cp -p old stats.2", "before this run"), ("echo text >stats", "no statistics file")])
def test_nothing_new_matches(lab, command, cause):
    lab.write("stats", statistics())
    os.utime(lab.write("old", statistics()), (1e9, 1e9))
    run = lab.record("--timers", "stats*", "sh", "-c", command)
    assert "no-timers" in run.warnings and cause in run.stderr and "timers" not in run.summary


def test_newest_file_wins_and_a_name_finds_its_compressed_copy(lab):
    run = written_by_job(lab, {"a": statistics(200), "b": statistics(100)}, "--timers", "timing/?",
                         then="touch -d '5 seconds ago' timing/b; gzip timing/a")
    assert run.summary["timers"][0]["max_s"] == 200 and "left out of b" in run.stderr


@pytest.mark.parametrize("contents, cause", [
    (statistics()[:-30], "line 8: the row is cut short"),
    (statistics().replace("99.000", "******"), "line 7: '******' is not a number"),
    (gzip.compress(statistics().encode())[:-20], "cut short"),
    (profile().partition("0.000 seconds      100.000 seconds/mday")[0], "is not a number followed"),
    (profile().partition("    TOT")[0], "no 'TOT Run Time'")], ids=range(5))
def test_damaged_file_is_only_a_warning(lab, contents, cause):
    run = written_by_job(lab, {"stats": contents}, "--timers", "timing/stats")
    assert cause in " ".join(warning["message"] for warning in run.summary["warnings"])
    assert "timers" not in run.summary


def test_one_file_for_all_ranks_or_one_each(lab):
    alone = "name count wallmax (proc thrd) wallmin (proc thrd)\nown 1 {0} ( 0 0) {0} ( 0 0)\n"
    for rank in range(3):
        lab.write("mine", alone.format(5 + rank))
        lab.write("all", statistics())
        lab.run(RUNPROF, "--timers", "stats", "--timers", "own.%r", "-t", "job=7", "sh", "-c",
                f"cp all stats; cp mine own.{rank}", env=as_rank(rank, 3))
        assert len(lab.ask("report")["timers"]) == (1 if rank else 3)
    rows = by("label", lab.rows("spans", "job=last"))
    assert spread(rows["CPL:OCN_RUN"]) == [99, 1, 107.25, 130, 2]
    assert spread(rows["own"]) == [5, 0, 6, 7, 2]
    assert "%r" in lab.refusal(RUNPROF, "--timers", "%x", "true")


def test_gptl_in_its_other_forms(lab):
    running = '"open"  y  4  4 4.000000e+00  4.000000e+00  1.000 ( 0  0)  1.000 ( 1  0)\n'
    lab.write("appended", statistics(100) + statistics(150, running))
    lab.write("timing.summary", "Total ranks in communicator=3\n\n"
              "name      ncalls nranks mean_time   std_dev   wallmax (rank  )   wallmin (rank  )\n"
              "step 2    1.2e+07     3     2.000     1.000     3.000 (     1)     1.000 (     2)\n"
              "total     NOT PRINTED: timer is currently ON for 3 threads\n")
    for name, first in ("appended", [99, 1, 112.25, 150, 2]), ("timing.summary", [1, 2, 2, 3, 1]):
        answer = lab.ask("import", name)
        assert "timers-dropped" in codes(answer)
        rows = lab.rows("spans", answer["rows"][0]["id"])
        assert spread(rows[0]) == first and not {"open", "total"} & set(by("label", rows))


@pytest.mark.parametrize("text", [profile(), statistics()], ids=["profile", "gptl"])
def test_import_as_windows_and_spreadsheets_save_it(lab, text):
    (row,) = lab.rows("import", lab.write("timers.1.260303-035001", text))
    if "PROFILE" in text:
        assert [row[key] for key in ("name", "host", "started", "throughput")] == [
            "coupled", "cirrus", "2026-03-03T04:05:06Z", 2.37]
    windows = text.replace("\n", "\r\n")
    for saved in (windows.encode("utf-8-sig"), windows.encode("utf-16"),
                  text.replace("\n", ",,\n"), "Tonight\n" + text.replace("   ", "\t")):
        assert lab.ask("import", lab.write("timers.1.260303-035001", saved))["already_there"] == 1
    commas = lab.write("commas", text.replace(".", ","))
    assert "is not a number" in lab.refusal(ANALYZE, "import", commas)
    other = lab.write("timers.1.260303-035001",
                      text.replace("410.5", "411.5").replace("130.", "131."))
    assert len(lab.rows("import", other)) == 1


@pytest.mark.parametrize("cpu_s, straggler", [(0.2, None), (20, 1)])
def test_a_moment_more_of_cpu_time_makes_no_straggler(lab, cpu_s, straggler):
    lab.store.mkdir()
    for rank, seconds in enumerate((cpu_s / 2, cpu_s)):
        path = rewritten(lab, {}, id=f"{rank:016}", tags={"job": "7", "rank": str(rank)},
                         stacks=None, allocation={}, metrics={"wall_s": 100, "cpu_s": seconds})
        shutil.move(lab.folder / path, lab.store / f"{rank}.h5")
    assert lab.ask("job", "job=7")["straggler"] == straggler
    assert "cores allotted" not in lab.analyze("job", "job=7")
