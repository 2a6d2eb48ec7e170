"""The page's stacks and tables under a selection, against the commands with the same options."""
import collections
import re
import string

import h5py
import pytest
from pytest import approx
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from harness import GENERATE, HOSTILE, MIB, PYTHON, ROOT, RUNPROF, TRUTH, by
from made_up import rewritten, with_folded_samples

JOB = """
import contextlib, os, subprocess, sys, threading, time
marks = open(os.environ["RUNPROF_MARKS"], "a", buffering=1)
@contextlib.contextmanager
def span(label):
    print("begin", label, file=marks)
    yield
    print("end", label, file=marks)
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: sum(range(999))
def ticking():
    for _ in range(30): time.sleep(0.01)
    spin(0.2)
with span("load"):
    import slow_package
with span("rest"):
    time.sleep(0.8)
with span("work"):
    ticker = threading.Thread(target=ticking, name="ticker")
    ticker.start()
    ticker.join()
    for step in range(3):
        with span("step"): spin(0.03 * (1 + step))
    with open("secret-name.bin", "wb", buffering=0) as file:
        end = time.thread_time() + 0.15
        while time.thread_time() < end: file.write(b"x")
    subprocess.run([sys.argv[1], "split", "0.2", "0"], stdout=subprocess.DEVNULL)
"""

BY_FUNCTION = """
return selectedWeights(data.stacks).map((weights) => data.stacks.nodes.flatMap(
    (node, i) => weights[i] ? [[data.stacks.frames[node[1]][0], weights[i]]] : []))"""
ROWS = """
const table = document.querySelector(`tr[data-table='${arguments[0]}']`)?.closest("table");
const [head, ...rows] = table?.rows ?? [];
return rows.map((row) => Object.fromEntries([...row.cells].map((cell, i) => [
    head.cells[i].textContent,
    cell.dataset.value ? Number(cell.dataset.value) : cell.textContent])))
"""


@pytest.fixture(scope="module")
def recorded(shared_lab):
    shared_lab.write("slow_package.py", "import time\nwhile time.process_time() < 0.3: pass\n")
    shared_lab.record("--stacks", "--marks", PYTHON, shared_lab.write("job.py", JOB), TRUTH)
    return shared_lab


def span_of(lab, label):
    with h5py.File(next(lab.store.rglob("*.h5"))) as file:
        labels = list(file["labels/name"].asstr())
        row = list(file["spans/label"]).index(labels.index(label))
        end = file["spans/time"][row]
        return end - file["spans/duration_s"][row], end


def choose(page, **filters):
    """Returns the commands' options for the same selection."""
    if page.one("#whole").is_enabled():
        page.one("#whole").click()
    for key, value in filters.items():
        if key in ("start", "to"):
            field = page.one("#from" if key == "start" else "#to")
            field.send_keys(Keys.CONTROL, "a")
            field.send_keys(str(value), Keys.ENTER)
        else:
            Select(page.one(f"#choose-{key}")).select_by_value(value)
    return [f"--{key.replace('start', 'from')}={value}" for key, value in filters.items()]


def weights(page):
    """On CPU and waiting: the seconds of the stacks that end in each function."""
    views = [collections.Counter(), collections.Counter()]
    for view, pairs in zip(views, page.driver.execute_script(BY_FUNCTION)):
        for function, seconds in pairs:
            view[function] += seconds
    return views


def assert_same(shown, wanted, **tolerance):
    names = {*shown, *wanted}
    assert {name: shown.get(name, 0) for name in names} == approx(
        {name: wanted.get(name) or 0 for name in names}, **{"abs": 2e-3, **tolerance})


def assert_stacks_are_hots(page, lab, *arguments):
    for shown, clock in zip(weights(page), ("cpu", "wait")):
        wanted = collections.Counter()
        for row in lab.rows("hot", "--inlined", "--clock", clock, *arguments):
            wanted[row["qualified_name"]] += row["self_s"]
        assert_same(shown, wanted)


def column(page, table, label, heading):
    sums = collections.Counter()
    for row in page.driver.execute_script(ROWS, table):
        sums[row[label]] += 0 if row.get(heading, "-") == "-" else row[heading]
    return sums


def assert_table(page, table, rows, label, **columns):
    """`label` and each of `columns` pair a heading with the command's key."""
    for heading, key in columns.items():
        wanted = collections.Counter()
        for row in rows:
            wanted[row[label[1]]] += row.get(key) or 0
        assert_same(column(page, table, label[0], heading), wanted, rel=1e-3,
                    abs=0.1 if key.endswith("percent") else 2e-3)


def assert_tables_are_the_commands(page, lab, *options):
    waits = lab.ask("hot", "--clock", "wait", *options)
    assert_table(page, "reasons", waits["reasons"], ("REASON", "reason"), TIME="seconds",
                 SHARE="percent")
    assert_table(page, "waited files", waits["files"], ("FILE", "path"), TIME="seconds")
    assert_table(page, "waiting lines", waits["reasons"], ("REASON", "reason"), TIME="seconds")
    assert_table(page, "imports", lab.rows("hot", "--by", "import", *options),
                 ("PACKAGE", "function"), TIME="self_s", SELF="self_percent", TOTAL="total_percent")
    if all(option.startswith("--role") for option in options):
        return
    assert_table(page, "roles", lab.rows("procs", *options), ("ROLE", "role"), CPU="cpu_s",
                 WRITTEN="syscall_write_bytes")
    threads = [row for row in lab.rows("procs", "--by", "thread", *options) if "thread" in row]
    assert_table(page, "threads", threads, ("THREAD", "thread"), CPU="cpu_s",
                 WAKEUPS="voluntary_switches")


def test_a_stretch_of_sleep_has_no_cpu_time(show, recorded):
    page = show(recorded)
    start, end = span_of(recorded, "rest")
    options = choose(page, start=round(start + 0.3, 2), to=round(end - 0.3, 2))
    running, waiting = weights(page)
    assert running.total() == approx(recorded.ask("hot", *options)["coverage"]["cpu_s"], abs=1e-4)
    assert running.total() < 0.1 < waiting.total()
    assert list(column(page, "reasons", "REASON", "TIME")) == ["sleep"]
    assert "job.py" in column(page, "roles", "ROLE", "CPU")
    assert "time.sleep(0.8)" in page.one("#waits").text
    assert "Nothing in the selection" in page.one("#imports").text
    assert "slow_package" not in page.one("#imports").text


def test_every_selection_equals_the_commands(show, recorded):
    page = show(recorded)
    roles = [row["role"] for row in recorded.rows("procs") if row["count"]]
    child, = [role for role in roles if "truth" in role]
    middle = round(sum(span_of(recorded, "work")) / 2, 2)
    assert_stacks_are_hots(page, recorded)
    for filters in ({"start": 0.15, "to": middle}, {"role": child}, {"span": "load"},
                    {"span": "work", "role": roles[0], "start": middle}):
        options = choose(page, **filters)
        assert weights(page)[0].total() > 0
        assert_stacks_are_hots(page, recorded, *options)
        assert_tables_are_the_commands(page, recorded, *options)


def test_threads_and_their_wakeups(show, recorded):
    page = show(recorded)
    assert "ticking" in page.one("#wakeups").text
    options = choose(page, span="work")
    sleepers = recorded.ask("hot", "--clock", "wakeups", *options)["sleepers"]
    ticking = by("function", sleepers)["ticking"]
    assert column(page, "sleepers", "FUNCTION", "RATE")["ticking"] == approx(
        ticking["wakeups_per_s"], rel=0.01)
    assert column(page, "sleepers", "FUNCTION", "SHARE")["ticking"] == approx(
        ticking["percent"], rel=0.01)
    choose(page, thread="ticker")
    folded = recorded.analyze("export", "--as", "folded", "--by", "thread").splitlines()
    assert weights(page)[0].total() == approx(
        sum(int(line.split()[-1]) for line in folded if "thread ticker" in line) / 1000, abs=0.02)
    assert weights(page)[0].total() > 0.1
    assert list(column(page, "sleepers", "THREAD", "RATE")) == ["ticker"]
    for section in ("#roles", "#spans"):
        assert "does not follow the selected thread" in page.one(section).text


def test_spans_and_files(show, recorded):
    page = show(recorded)
    file = str(recorded.folder / "secret-name.bin")
    whole = by("path", recorded.rows("files"))[file]
    assert file in page.one("#files").text and whole["cpu_s"] > 0
    options = choose(page, start=round(span_of(recorded, "step")[1] + 0.01, 3))
    assert column(page, "spans", "SPAN", "COUNT")["step"] == 2
    assert_table(page, "spans", recorded.rows("spans", *options), ("SPAN", "label"), COUNT="count",
                 TOTAL="total_s", MEDIAN="median_s", P95="p95_s", MAX="max_s", CPU="cpu_s",
                 MEMORY="peak_memory_bytes")
    assert column(page, "files", "PATH", "WRITTEN")[file] == whole["write_bytes"]
    assert column(page, "files", "PATH", "CPU")[file] == approx(whole["cpu_s"], abs=1e-3)
    choose(page, to=0.5)
    assert file not in column(page, "files", "PATH", "CPU")
    choose(page, span="work")
    assert column(page, "files", "PATH", "CPU")[file] == approx(whole["cpu_s"], abs=1e-3)
    assert "WRITTEN" not in page.one("#files").text
    assert "follow only a window of time" in page.one("#files").text


def test_anonymous_tables_follow_and_name_no_file(show, recorded):
    page = show(recorded, "--anonymize")
    assert "secret-name" not in (recorded.folder / "page.html").read_text()
    choose(page, start=0.0001)
    costliest = recorded.rows("files", "--anonymize")[0]
    assert column(page, "files", "PATH", "CPU")[costliest["path"]] == approx(
        costliest["cpu_s"], abs=2e-3)
    assert "smaller rows" not in page.one("main").text


def test_holders_follow_the_window(show, lab):
    lab.record("--heap", PYTHON, lab.write("two.py", """import time
def large(): block = b"x" * (200 << 20); time.sleep(0.7)
def small(): block = b"x" * (60 << 20); time.sleep(1.2)
large(); small()"""))
    page = show(lab)
    assert "in large" in page.one("#holders .peak:not(.unselected)").text
    options = choose(page, start=round(lab.ask("report")["metrics"]["wall_s"] - 0.8, 2))
    leader = lab.rows("memory", "--by", "line", *options)[0]
    assert leader["self_bytes"] == approx(60 * MIB, rel=0.05)
    shown = page.one("#holders .peak:not(.unselected)").text
    assert leader["holder"] in shown and "in large" not in shown
    choose(page, start=0.0001, to=0.0002)
    assert "no moment in the window" in page.one("#holders").text
    assert not page.all("#holders .peak:not(.unselected)")


def test_a_window_through_folded_samples_is_an_estimate(show, lab):
    run = with_folded_samples(lab)
    page = show(lab, run)
    assert_stacks_are_hots(page, lab, run, *choose(page, start=10, to=40))
    assert weights(page)[0] == approx({"function_0": 15, "function_1": 5})
    assert "100% of this is an estimate" in page.one("#stacks").text


def test_merged_samples_keep_idle_phases_and_spans_exact(show, lab):
    """400,000 samples. It computes, then idles from 40 s to 45 s, and then computes again."""
    busy = [tick / 4000 for tick in range(1, 400001) if not 160000 < tick <= 180000]
    run = rewritten(lab, {
        "stack_samples": ["time start_s seconds process tid stack activity file flags", *(
            (time, time, 1 / 4000, 0, 1, int(0 < time % 0.5 <= 0.125), 0, -1, 0) for time in busy)],
        "": ["time cpu_s", *((time, min(time, 40) + max(time - 45, 0)) for time in range(101))],
        "labels": ["name", (HOSTILE,)],
        "spans": ["time duration_s label", *((step / 2 + 0.125, 0.125, 0) for step in range(200))]})
    page = show(lab, run)
    assert (lab.folder / "page.html").stat().st_size < 2e6
    choose(page, start=40.01, to=44.99)
    assert weights(page)[0].total() == 0
    Select(page.one("#choose-span")).select_by_index(1)
    page.one("#from").send_keys(Keys.CONTROL, "a")
    page.one("#from").send_keys("0", Keys.ENTER)
    assert_same(weights(page)[0], {"function_1": 10})
    assert HOSTILE[:30] in page.one("#spans").text


def test_ranks_of_a_job(show, lab):
    for rank, seconds in enumerate((0.1, 0.3)):
        lab.run(RUNPROF, "--stacks", TRUTH, "split", seconds, 0, env={
            "SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_PROCID": str(rank),
            "SLURM_NTASKS": "2"})
    page = show(lab, "job=7")
    assert_stacks_are_hots(page, lab, "job=7")
    for rank in "01":
        page.driver.execute_script("selection.set({rank: arguments[0]})", rank)
        assert_stacks_are_hots(page, lab, f"job=7,rank={rank}")


def test_a_busy_run_stays_close_to_hot(show, lab):
    lab.run(GENERATE, "busy", "busy.h5", 60, 32, 500)
    page = show(lab, "busy.h5")
    options = choose(page, start=5.5, to=35.5)
    wanted = {row["function"]: row["self_s"] for row in lab.rows("hot", "busy.h5", *options)}
    assert_same(weights(page)[0], wanted, rel=0.02, abs=0.002 * sum(wanted.values()))


def test_what_has_no_room_keeps_its_time(show, lab):
    """4,000 stacks of 10 ms, each inside 24 spans; and 400 labels in all."""
    lab.run(GENERATE, "run", "wide.h5", 100, 1, 4000)
    with h5py.File(lab.folder / "wide.h5") as wide:
        tables = {name: [" ".join(wide[name]), *zip(*(wide[name][key][:] for key in wide[name]))]
                  for name in ("stacks", "stack_samples")}
    names = [f"{first}{second}" for first in string.ascii_lowercase
             for second in "abcdefghijklmnop"]
    run = rewritten(lab, {
        **tables,
        "frames": ["function module", *((f"function_{i}", "model") for i in range(4000))],
        "labels": ["name", *((name,) for name in names[:400])],
        "spans": ["time duration_s label", *((101, 101 if i < 24 else 1, i) for i in range(400))]})
    page = show(lab, run)
    assert weights(page)[0]["function_3999"] == approx(0.01)
    choose(page, span="bh")
    assert weights(page)[0].total() == approx(40, abs=2e-3)
    assert "in small stacks" in page.one("#stacks").text
    assert column(page, "spans", "SPAN", "COUNT").total() == 400
    assert 0 not in [row["COUNT"] for row in page.driver.execute_script(ROWS, "spans")]
    assert "may be in [smaller rows]" in page.one("#spans").text


def test_no_two_scripts_define_one_name():
    """They share one scope, in which a second function would silently replace the first."""
    names = collections.Counter(
        name for path in (ROOT / "analyze/page").glob("*.js")
        for name in re.findall(r"^(?:function|class|const|let) (\w+)", path.read_text(), re.M))
    assert names and [name for name, count in names.items() if count > 1] == []
