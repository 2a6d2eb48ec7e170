"""compare, bless, check, trend and scale; and the store under them."""
import os
import random
import xml.etree.ElementTree

import numpy
import pytest
import scipy.stats
from pytest import approx

from harness import ANALYZE, PYTHON, RUNPROF, TRUTH, by, codes
from history import nights


def noisy(level, count, seed=0):
    chance = random.Random(seed)
    return [round(level * chance.gauss(1, 0.025), 4) for _ in range(count)]


@pytest.mark.parametrize("sizes, digits", [((10, 8), 4), ((60, 70), 4), ((12, 12), 0)])
def test_statistics_agree_with_scipy(lab, sizes, digits):
    base, new = (numpy.round(noisy(level, size, level), digits)
                 for level, size in zip((100, 102), sizes))
    nights(lab, "a", wall_s=base)
    nights(lab, "b", wall_s=new)
    row = lab.rows("compare", "name=a", "name=b")[0]
    method = "exact" if sizes == (10, 8) else "asymptotic"
    assert row["p_value"] == approx(scipy.stats.mannwhitneyu(base, new, method=method).pvalue)
    # The interval's ends are the shifts at which the test changes its mind.
    for end, outwards in [("low_percent", -1e-6), ("high_percent", 1e-6)] if digits else []:
        shift = row[end] / 100 * row["base"]
        inside, outside = (scipy.stats.mannwhitneyu(base, new - shift - nudge, method=method).pvalue
                           for nudge in (-outwards, outwards))
        assert outside <= 0.05 < inside

    row = lab.rows("compare", "name=a", "name=b", "--agg", "mean")[0]
    assert row["p_value"] == approx(scipy.stats.ttest_ind(base, new, equal_var=False).pvalue)
    edge = new - row["high_percent"] / 100 * base.mean()
    assert scipy.stats.ttest_ind(base, edge, equal_var=False).pvalue == approx(0.05, rel=1e-5)
    for name, value in [("first", new[0]), ("last", new[-1]), ("min", new.min()),
                        ("max", new.max()), ("p90", numpy.percentile(new, 90))]:
        assert lab.rows("compare", "name=a", "name=b", "--agg", name)[0]["new"] == approx(value)


def test_compare_periods_by_name(lab):
    for name, factor in [("steady", 1), ("slowed", 1.2)]:
        nights(lab, name, wall_s=noisy(50, 10) + noisy(50 * factor, 10, 1),
               **{"sypd:higher": noisy(9, 10, 2) + noisy(9 * factor, 10, 3)})
    periods = ["..2026-01-10", "2026-01-11.."]
    answer = lab.ask("compare", *periods, "--columns", "host")
    assert {(row["name"], row["metric"]): row["verdict"] for row in answer["rows"]} == {
        ("steady", "wall_s"): "same", ("steady", "sypd"): "same",
        ("slowed", "wall_s"): "worse", ("slowed", "sypd"): "better"}
    assert answer["rows"][0]["host"] == "node1" and not answer["warnings"]
    assert "| worse |" in lab.analyze("compare", *periods, "--format", "markdown")
    assert "no metric" in lab.refusal(ANALYZE, "compare", *periods, "--metric", "wal_s")


def test_compare_says_when_it_cannot_tell(lab):
    nights(lab, "a", wall_s=[10], cpu_s=[10], runqueue_wait_s=[0])
    nights(lab, "b", host="node2", wall_s=[20], cpu_s=[10], runqueue_wait_s=[9])
    answer = lab.ask("compare", "a", "b")
    assert codes(answer) == {"few-runs", "hosts-differ", "contention-differs"}
    assert (answer["rows"][0]["change_percent"], answer["rows"][0]["verdict"]) == (100, "unclear")


def test_compare_names_functions_and_spans(lab):
    for seconds in (0.1, 0.5):
        lab.record("--stacks", "--marks", PYTHON, "-c", f"""
import time
def spin(end):
    while time.process_time() < end: sum(range(99999))
def slowed(end):
    while time.process_time() < end: sum(range(99999))
spin(0.3); slowed(0.3 + {seconds}); print("[PERF] same: 300 ms\\n[PERF] solve: {seconds} s")
""")
    answer = lab.ask("compare", "last~1", "last")
    assert by("function", answer["functions"])["slowed"]["change_s"] == approx(0.4, abs=0.1)
    assert [(row["label"], row["change_s"]) for row in answer["spans"]] == [("solve", approx(0.4))]


def test_a_change_of_cpu_time_is_not_explained_by_waits(lab):
    lab.record("--stacks", TRUTH, "split", 0.2, 0)
    lab.record("--stacks", TRUTH, "split", 0.6, 1)
    usual, of_cpu = (by("function", lab.ask("compare", "last~1", "last", *options)["functions"])
                     for options in ([], ["--metric", "cpu_s"]))
    assert usual["clock_nanosleep"]["change_s"] == approx(1, abs=0.2)
    assert "clock_nanosleep" not in of_cpu
    assert sum(row["change_s"] for row in of_cpu.values()) == approx(0.4, abs=0.08)


def verdicts(lab, *arguments, status):
    return {row["metric"]: row["verdict"] for row in lab.rows("check", *arguments, status=status)}


def test_gate(lab):
    def night(number, wall_s, sypd, host="node1"):
        nights(lab, start=number, host=host, wall_s=[wall_s], memory_growth_bytes_per_s=[number],
               **{"sypd:higher": [sypd]})

    night(0, 100, 10)
    assert set(verdicts(lab, status=3).values()) == {"no-baseline"}
    lab.analyze("bless", "last", "--reason", "first <one>")
    night(1, 108, 20)
    assert verdicts(lab, status=0) == {"wall_s": "pass", "sypd": "pass"}
    narrowed = verdicts(lab, "--tolerance", 50, "--tolerance", "wall_s=5%", status=1)
    assert narrowed["wall_s"] == "fail"
    assert verdicts(lab, "--tolerance", "memory_growth_bytes_per_s=10", status=1)["sypd"] == "pass"
    night(2, 116, 8)
    assert verdicts(lab, "--junit", "out.xml", status=1) == {"wall_s": "fail", "sypd": "fail"}
    suite = xml.etree.ElementTree.parse(lab.folder / "out.xml").getroot()
    assert suite.get("failures") == "2" == str(len(suite.findall("testcase/failure")))
    lab.analyze("bless", "last", "--metric", "wall_s")
    assert verdicts(lab, status=1) == {"wall_s": "pass", "sypd": "fail"}
    newer, older = lab.rows("bless", "--list")
    assert (newer["commit"], older["commit"], older["reason"]) == ("c2", "c0", "first <one>")
    night(3, 100, "")
    assert verdicts(lab, status=1)["sypd"] == "fail"
    night(4, 100, 10, host="node2")
    assert verdicts(lab, status=3)["wall_s"] == "no-baseline"
    assert "no metric" in lab.refusal(ANALYZE, "check", "--tolerance", "wal_s=5")


def test_gate_needs_significance_with_several_runs_and_outlives_them(lab):
    nights(lab, wall_s=[60, 80, 100, 120, 140, 75, 95, 115, 135, 155, 300, 301, 302, 303, 304])
    lab.analyze("bless", "..2026-01-05")
    lab.analyze("delete", "..2026-01-05", "--yes")
    assert verdicts(lab, "2026-01-06..2026-01-10", status=0) == {"wall_s": "pass"}
    assert verdicts(lab, "2026-01-11..", status=1) == {"wall_s": "fail"}


@pytest.mark.parametrize("base, new", [([100, 101], [1000, 1200]),
                                       ([100, 101, 99, 99.5, 140], [130, 131, 132, 133, 134])])
def test_gate_is_not_blinded_by_few_runs_or_an_outlier(lab, base, new):
    nights(lab, wall_s=base)
    lab.analyze("bless", "name=nightly")
    nights(lab, start=31, wall_s=new)
    assert verdicts(lab, "2026-02-01..", status=1) == {"wall_s": "fail"}


@pytest.mark.parametrize("tonight", [
    ["./missing"], ["--warmup", 1, "./missing"], ["--setup", "false", "true"],
    ["--prepare", "test ! -e once && touch once", "true"],
    ["sh", "-c", "test ! -e once && touch once"]])
def test_gate_fails_a_night_that_mostly_did_not_run(lab, tonight):
    lab.run(RUNPROF, "--repeat", 3, "-n", "job", "true")
    lab.analyze("bless", "battery=last")
    assert "is-baseline" in codes(lab.ask("check", "battery=last"))
    lab.run(RUNPROF, "--repeat", 3, "-n", "job", *tonight, status=None)
    assert set(verdicts(lab, "battery=last", "--tolerance", 10000, status=1).values()) == {"fail"}


def test_gate_does_not_fall_back_on_an_older_run(lab):
    lab.record("-n", "job", "true")
    lab.analyze("bless", "last")
    os.truncate(lab.record("-n", "job", "sleep", 0.1).path, 3000)
    assert "cannot be judged" in lab.refusal(ANALYZE, "check")


def test_a_whole_blessing_retires_a_metric(lab):
    nights(lab, wall_s=[1], sypd=[5])
    lab.analyze("bless", "last")
    nights(lab, start=1, wall_s=[1])
    assert verdicts(lab, status=1)["sypd"] == "fail"
    lab.analyze("bless", "last")
    assert verdicts(lab, status=0) == {"wall_s": "pass"}


def test_failed_run_never_passes(lab):
    lab.record("-n", "job", "true")
    lab.analyze("bless", "last")
    lab.record("-n", "job", "false", status=1)
    assert set(verdicts(lab, "--tolerance", 10000, status=1).values()) == {"fail"}
    assert "failed" in lab.refusal(ANALYZE, "bless", "last")


def test_trend(lab):
    wall_s = noisy(100, 30) + noisy(112, 30, 1)
    wall_s[7] = 150
    runs = nights(lab, wall_s=wall_s, cpu_s=noisy(300, 60, 2),
                  peak_memory_bytes=[value * 1.004 ** night
                                     for night, value in enumerate(noisy(1e9, 60, 3))])
    answer = lab.ask("trend", "name=nightly")
    step, drift = answer["rows"]
    assert (step["kind"], step["commit"], step["id"]) == ("step", "c30", runs[30]["id"])
    assert step["change_percent"] == approx(12, abs=2.5)
    assert (drift["kind"], drift["metric"]) == ("drift", "peak_memory_bytes")
    assert drift["percent_per_day"] == approx(0.4, abs=0.06)
    assert [row["commit"] for row in answer["outliers"]] == ["c7"]
    assert "few-runs" in codes(lab.ask("trend", "nightly"))
    assert max(map(len, lab.analyze("trend", "name=nightly").splitlines())) <= 80


def test_trend_takes_a_nights_repeats_as_one(lab):
    chance = random.Random(4)
    levels = noisy(100, 20) + noisy(120, 20, 1)
    lab.analyze("import", lab.write("nights.csv", "started,commit,wall_s\n" + "".join(
        f"{1767225600 + 86400 * night + 300 * turn},c{night},{level * chance.gauss(1, 0.005)}\n"
        for night, level in enumerate(levels) for turn in range(5))))
    assert [(row["kind"], row["commit"]) for row in lab.rows("trend", "name=*")] == [
        ("step", "c20")]


def test_trend_does_not_fold_days_of_runs_into_one(lab):
    times = [*range(0, 864000, 86400), *range(864000, 864000 + 200 * 1800, 1800)]
    lab.analyze("import", lab.write("often.csv", "started,wall_s\n" + "".join(
        f"{1767225600 + time},{value}\n"
        for time, value in zip(times, noisy(100, 130) + noisy(200, 80)))))
    assert [row["kind"] for row in lab.rows("trend", "name=*")] == ["step"]


def test_trend_says_what_it_left_out(lab):
    nights(lab, sypd=[14] * 10 + [0] * 10)
    (warning,) = lab.ask("trend", "name=*")["warnings"]
    assert "10 of 20" in warning["message"] and "commit c10" in warning["message"]
    assert codes(lab.ask("trend", "name=*", "--metric", "cpu_s")) == {"no-values"}


def test_unlike_runs_are_not_pooled_silently(lab):
    nights(lab, workers=[1, 2, 4, 2, 4], size=[10, 10, 10, 999, 999],
           wall_s=[400, 200, 100, 20000, 10000])
    assert [row["exponent"] for row in lab.rows("scale", "name=*", "--by", "workers")] == approx(
        [-1, -1])
    for command in (["stats"], ["trend"], ["compare", "name=*"]):
        assert "'sise'" in lab.refusal(ANALYZE, *command, "name=*", "--by", "sise")
    assert [row["base"] for row in lab.rows("compare", "size=10", "size=999")] == [200, 100]


def test_scale(lab):
    workers = numpy.array([1, 2, 4, 8] * 3)
    wall_s = numpy.array(noisy(80, 12)) / workers ** 0.8
    nights(lab, workers=workers, wall_s=wall_s.round(5))
    answer = lab.ask("scale", "name=nightly", "--by", "workers")
    fit = scipy.stats.linregress(numpy.log(workers), numpy.log(wall_s))
    margin = scipy.stats.t.ppf(0.975, 10) * fit.stderr
    (row,) = answer["rows"]
    assert [row["low"], row["exponent"], row["high"]] == approx(
        [fit.slope - margin, fit.slope, fit.slope + margin], abs=1e-5)
    assert answer["points"][-1]["speedup"] == approx(8 ** 0.8, rel=0.06)
    assert "not a number" in lab.refusal(ANALYZE, "scale", "name=nightly", "--by", "host")


def test_delete_asks_first(lab):
    nights(lab, wall_s=[1, 2, 3])
    assert "Delete 3 runs?" in lab.run(ANALYZE, "delete", "name=*", status=2).stderr
    lab.analyze("delete", "name=*", input="no\n", status=2)
    assert "no value" in lab.refusal(ANALYZE, "delete", "job=", "--yes")
    lab.analyze("delete", "commit=c1", input="y\n")
    assert [row["commit"] for row in lab.rows("list")] == ["c2", "c0"]


def test_many_writers_and_a_reader(lab):
    writers = [lab.start(RUNPROF, "-t", f"n={n}", "sleep", 0.3) for n in range(64)]
    while any(writer.poll() is None for writer in writers):
        assert not lab.ask("list")["warnings"]
    rows = lab.rows("list")
    assert sorted(int(row["tags"]["n"]) for row in rows if row["complete"]) == list(range(64))


def test_index_is_only_a_cache(lab):
    nights(lab, wall_s=noisy(5, 30), kind=["x"] * 30, own=range(30))
    expected = lab.analyze("list", "--format", "json")
    index = lab.store / ".index.sqlite"
    whole, chance = index.read_bytes(), random.Random(2)
    assert whole.startswith(b"SQLite") and lab.analyze("list", "--format", "json") == expected
    assert index.read_bytes() == whole
    for damaged in [b"", whole[:5000], *(
            whole[:at] + chance.randbytes(9) + whole[at + 9:]
            for at in chance.sample(range(len(whole)), 25))]:
        index.write_bytes(damaged)
        assert lab.analyze("list", "--format", "json") == expected
    index.unlink()
    index.mkdir()
    assert lab.analyze("list", "--format", "json") == expected
    index.rmdir()
    os.unlink(lab.rows("list")[0]["path"])
    assert len(lab.rows("list")) == 29
