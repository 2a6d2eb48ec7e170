"""Long runs, large jobs and long histories, from generated recordings."""
import collections
import json
import shutil
import subprocess
import time

from browser import Browser
from harness import ANALYZE, GENERATE, MIB, PYTHON, SOURCES, TIME

PARTS = "week day daemon tenfold ranks history programs".split()
Cost = collections.namedtuple("Cost", "wall_s mib")


def cost(lab, *arguments, tries=3):
    """The best of a few, since the machine only ever adds time."""
    found = []
    for _ in range(tries):
        start_s = time.monotonic()
        kib = lab.run(TIME, "-f", "%M", ANALYZE, *arguments, "-o", "out").stderr.split()[-1]
        found.append(Cost(time.monotonic() - start_s, int(kib) / 1024))
    return min(found)


def fill_store(lab, kind, count):
    """This takes minutes, which is longer than a lab waits."""
    shutil.rmtree(lab.store, ignore_errors=True)
    subprocess.run([GENERATE, kind, lab.store, str(count)], check=True, stdout=subprocess.DEVNULL)


def seconds_until_painted(browser, action):
    start_s = time.monotonic()
    action()
    browser.driver.execute_async_script(
        "requestAnimationFrame(() => setTimeout(arguments[arguments.length - 1]))")
    return time.monotonic() - start_s


def page(lab, subject, recording):
    """The best of three times to open it, and to follow a zoom by the keyboard."""
    lab.analyze("html", recording, "-o", "page.html")
    path, browser, openings, zooms = lab.folder / "page.html", Browser(), [], []
    try:
        for _ in range(3):
            browser.driver.get("about:blank")
            openings.append(
                seconds_until_painted(browser, lambda: browser.driver.get(path.as_uri())))
            highest = float(browser.one("svg[aria-label=Memory]").get_attribute("data-highest"))
            zooms.append(
                seconds_until_painted(browser, lambda: browser.one("#lanes").send_keys("+")))
        browser.check_quiet()
    finally:
        browser.driver.quit()
    megabytes, opened_s, zoomed_s = path.stat().st_size / 1e6, min(openings), min(zooms)
    whole = abs(highest - lab.ask("report", recording)["metrics"]["peak_memory_bytes"]) < MIB / 100
    return (subject, "5 MB, usable in 2 s, peak kept",
            f"{megabytes:.1f} MB, {opened_s:.2f} s and {zoomed_s:.2f} s for a zoom, "
            f"peak {'kept' if whole else 'lost'}",
            megabytes < 5 and opened_s + zoomed_s < 2 and whole)


def week(lab):
    conversion_s = json.loads(lab.run(GENERATE, "run", "week.h5", 7 * 86400, 1, 0).stdout)["cpu_s"]
    megabytes = (lab.folder / "week.h5").stat().st_size / 1e6
    yield "A week of an idle scheduler: file", "20 MB", f"{megabytes:.1f} MB", megabytes < 20
    yield "Its conversion", "2 s", f"{conversion_s:.2f} s", conversion_s < 2
    report = cost(lab, "report", "week.h5")
    yield ("Its `report`", "1 s, 100 MiB", f"{report.wall_s:.2f} s, {report.mib:.0f} MiB",
           report.wall_s < 1 and report.mib < 100)
    lab.run(GENERATE, "run", "week.h5", 7 * 86400, 10000, 100000)
    yield page(lab, "Its page, with 10,000 processes and 100,000 stacks", "week.h5")


def day(lab):
    made = lab.run(TIME, "-f", "%M", GENERATE, "busy", "day.h5", 86400, 128, 2000)
    conversion, mib = json.loads(made.stdout), int(made.stderr) / 1024
    journal, file = conversion["journal_bytes"] / 1e6, (lab.folder / "day.h5").stat().st_size / 1e6
    yield ("A day of 128 busy threads in 2,000 stacks: journal and file", "1,000 and 200 MB",
           f"{journal:.0f} and {file:.0f} MB", journal < 1000 and file < 200)
    yield ("Its conversion", "30 s, 200 MiB", f"{conversion['wall_s']:.1f} s, {mib:.0f} MiB",
           conversion["wall_s"] < 30 and mib < 200)
    for command, limit_s in (("report", 3), ("html", 15)):
        spent = cost(lab, command, "day.h5")
        yield (f"Its `{command}`", f"{limit_s} s, 200 MiB",
               f"{spent.wall_s:.2f} s, {spent.mib:.0f} MiB",
               spent.wall_s < limit_s and spent.mib < 200)
    yield page(lab, "Its page", "day.h5")


def daemon(lab):
    fill_store(lab, "nights", 20)
    alone = cost(lab, "list")
    lab.run(GENERATE, "daemon", lab.store, 30 * 86400, 1)
    more_s = cost(lab, "list").wall_s - alone.wall_s
    yield ("`list` beside an unfinished 30-day daemon", "0.1 s more", f"{more_s:.3f} s more",
           more_s < 0.1)


def tenfold(lab):
    for index, (subject, command) in enumerate([("samples", "report"), ("processes", "procs"),
                                                ("stacks", "hot")]):
        costs = []
        for count in (20000, 200000):
            sizes = [100, 1, 0]
            sizes[index] = count
            lab.run(GENERATE, "run", "sized.h5", *sizes)
            costs.append(cost(lab, command, "sized.h5"))
        times, memory = (large / small for small, large in zip(*costs))
        yield (f"Ten times the {subject}: `{command}`", "10 × time and memory",
               f"{times:.1f} × and {memory:.1f} ×", max(times, memory) <= 10)


def ranks(lab):
    costs = []
    for count in (1024, 4096):
        fill_store(lab, "ranks", count)
        costs.append(cost(lab, "job", "job=1", tries=1))
    small, large = costs
    yield ("`job` on 4,096 ranks, with no index yet", "10 s, 200 MiB, linear",
           f"{large.wall_s:.1f} s, {large.mib:.0f} MiB; {large.wall_s / small.wall_s:.1f} × "
           "the time of 1,024", large.wall_s < 10 and large.mib < 200)


def history(lab):
    fill_store(lab, "nights", 10000)
    times = [cost(lab, *arguments).wall_s for arguments in (
        ["list"], ["compare", "..2026-07-28", "2026-07-29.."], ["trend", "name=generated"])]
    yield ("`list`, `compare` and `trend` on 10,000 runs", "0.3 s each",
           ", ".join(f"{seconds:.2f}" for seconds in times) + " s", max(times) < 0.3)


def programs(lab):
    program = lab.compile(lab.write("test.cpp", """#include <ctime>
#include <regex>
int main() { while (clock() < 30000) std::regex_search("ababc12", std::regex("(a|b)*c[0-9]+")); }
"""), "-O1", "-Wl,--build-id=sha1", compiler="g++")
    for fate, words in ("delete", "deleted"), ("keep", "kept"):
        run = lab.record("--stacks", PYTHON, SOURCES / "many_programs.py", program, 300, fate)
        mib = run.truth["peak_mib"]
        yield (f"300 distinct programs, {words} as they end: peak RSS with `--stacks`", "100 MiB",
               f"{mib:.0f} MiB", mib < 100)
