"""The pages of a job, a comparison, a history and a matrix, in a real browser."""
import itertools
import re

import pytest
from pytest import approx
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from harness import ANALYZE, HOSTILE, MIB, wait_until
from history import nights
from made_up import rewritten
from made_up_job import STRAGGLER_WORK_S, memory_bytes, work_s, write_job
from test_cluster import launch

RANKS, STRAGGLER, FAILED = 70, 67, 41
RAW_NAME = re.compile(r"\w+_(s|bytes)\b")
CPU, SLEEP = 0, 6


@pytest.fixture(scope="module")
def job_page(shared_lab):
    shared_lab.analyze("html", write_job(shared_lab, RANKS, STRAGGLER, FAILED), "-o", "job.html")
    return shared_lab.folder / "job.html"


@pytest.fixture
def job(chromium, job_page):
    chromium.open(job_page)
    yield chromium
    chromium.check_quiet()


def cells(page, selector):
    return page.driver.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map((row) =>"
        " [...row.cells].filter((cell) => !cell.hidden).map((cell) => cell.textContent))", selector)


def listed_ranks(page):
    return [int(row[0].split()[0]) for row in cells(page, "#rank-table tbody tr:not(.pinned)")]


def copied(page, button):
    page.driver.execute_script(
        "addEventListener('copy', (e) => window.copied = e.clipboardData.getData('text/plain'))")
    button.click()
    return page.driver.execute_script("return window.copied")


def highest(page, chart):
    return float(page.one(f"#lanes svg[aria-label={chart}]").get_attribute("data-highest"))


def budget(page):
    return {row.text.split()[3]: float(row.get_attribute("data-seconds"))
            for row in page.all("#budget tr[data-seconds]")}


def fits_a_narrow_window(page):
    page.driver.set_window_size(500, 900)
    try:
        wait_until(lambda: page.driver.execute_script(
            "return innerWidth <= 500 && document.documentElement.scrollWidth <= innerWidth"))
        return page.driver.execute_script(
            "return [...document.querySelectorAll('.figures svg')].every((svg) =>"
            " svg.getBoundingClientRect().width >= 0.79 * svg.getAttribute('width'))")
    finally:
        page.driver.set_window_size(1200, 1600)


def test_a_job_opens_on_its_findings_and_budget(job):
    assert [section.get_attribute("id") for section in job.all("main > section")][:3] == [
        "summary", "budget", "ranks"]
    finding = job.one(".findings > li[data-code=imbalance]")
    assert f"rank {STRAGGLER}" in finding.text and "advect" in finding.text
    assert f"1 failed (rank {FAILED})" in job.one("#summary").text
    assert budget(job)["computing"] == approx(STRAGGLER_WORK_S)
    assert "PMPI_Barrier" in job.one("#others").text
    assert highest(job, "CPU") == approx(RANKS)
    assert highest(job, "Memory") == sum(map(memory_bytes, range(RANKS)))
    job.one(".findings > li[data-code=imbalance] .see a").click()
    assert job.one("#choose-rank").get_attribute("value") == str(STRAGGLER)
    assert fits_a_narrow_window(job)


def test_the_straggler_is_in_view_and_every_rank_can_be_reached(job):
    assert listed_ranks(job)[0] == STRAGGLER
    job.all("#rank-table th button")[0].click()
    seen = []
    for _ in range(5):
        seen += listed_ranks(job)
        assert f"{STRAGGLER} straggler" in job.one("#rank-table").text
        job.one("#rank-next").send_keys(Keys.ENTER)
    assert seen == list(range(RANKS)) and job.one("#rank-place").text == f"65 to 70 of {RANKS}"
    table = copied(job, job.one("#ranks .table-tools .copy")).splitlines()
    assert [line.split("\t")[0] for line in table[1:]] == [*map(str, range(RANKS))]
    for wanted, ranks in ("exit", [FAILED]), ("node2", [*range(16, 24)]), ("6", [6]):
        job.one("#rank-find").send_keys(Keys.CONTROL, "a", Keys.NULL, wanted)
        assert listed_ranks(job) == ranks
    job.driver.refresh()
    assert listed_ranks(job) == [6]


@pytest.mark.parametrize("rank, has_lanes", [(0, True), (22, False)])
def test_choosing_a_rank_drives_the_page(job, rank, has_lanes):
    """Rank 22 has little work, so the page holds only an outline of it."""
    work = work_s(rank, STRAGGLER)
    job.one("#rank-find").send_keys(str(rank))
    job.one(f"#rank-table [data-rank='{rank}']").send_keys(Keys.ENTER)
    assert job.driver.switch_to.active_element.get_attribute("data-rank") == str(rank)
    assert (highest(job, "CPU"), highest(job, "Memory")) == (approx(1), memory_bytes(rank))
    assert bool(job.all("#lanes .lane")) == has_lanes
    assert (budget(job)["computing"], budget(job)["mpi"]) == approx((work, STRAGGLER_WORK_S - work))
    assert not job.one("#others").is_displayed()
    assert job.one("#timers .own").text == f"{work} s"
    (advect,) = [row for row in job.all("#hot tr[data-seconds]") if "advect" in row.text]
    assert float(advect.get_attribute("data-seconds")) == approx(work, rel=1e-3)
    roles = job.one("#roles").text
    assert f"{memory_bytes(rank) // MIB} MiB" in roles if has_lanes else "no room" in roles
    Select(job.one("#choose-rank")).select_by_index(0)
    assert highest(job, "CPU") == approx(RANKS)


def test_timers_name_their_ranks_and_lead_to_them(job):
    totals = [work_s(rank, STRAGGLER) for rank in range(RANKS)]
    mean = sum(totals) / RANKS
    assert cells(job, "#timers tr")[1][:8] == [
        "OCN", str(RANKS), "40 s", "0", f"{mean:.1f} s", "90 s", str(STRAGGLER),
        f"+{100 * (90 / mean - 1):.1f}%"]
    job.all("#timers [data-rank]")[0].click()
    assert job.one("#choose-rank").get_attribute("value") == "0"
    job.one("#ranks .bar.c0.rank-30").click()
    assert job.one("#timers .own").text == "50 s"
    job.one("#from").send_keys(Keys.CONTROL, "a", Keys.NULL, "10", Keys.ENTER)
    assert "does not follow the selected window" in job.one("#timers").text


def test_a_job_keeps_names_as_text_and_can_be_anonymous(show, lab):
    page = show(lab, write_job(lab, 2, 1, label=HOSTILE))
    assert HOSTILE[:30] in page.one("#timers").text and not page.all("img")
    write_job(lab, 2, 1, label="read /home/zelda/in")
    assert re.search("zelda", lab.analyze("html", "job=7"))
    assert not re.search("zelda|node0", lab.analyze("html", "job=7", "--anonymize"))


def test_a_job_without_stacks_whose_ranks_end_apart(show, lab):
    launch(lab, ["sleep 0.1; exit 3", "sleep 0.5", "sleep 1"], ranks=4)
    page = show(lab, "job=7")
    assert "1 missing (rank 3)" in page.one("#summary").text
    assert "No rank has stacks" in page.one("#stacks").text and not page.all("#timers")
    assert listed_ranks(page) == [0, 1, 2] and "exit 3" in page.one("#rank-table .bad").text
    ends = sorted((row["wall_s"], row["rank"]) for row in lab.rows("job"))
    between = (ends[0][0] + ends[-1][0]) / 2
    page.driver.get(f"{page.driver.current_url.split('#')[0]}#rank={ends[0][1]}&from={between}")
    wait_until(lambda: "had ended before this window" in page.one("#time").text)
    assert not page.one("#lanes").is_displayed() and not page.one("#budget-bar").is_displayed()
    page.one("#whole").click()
    assert page.one("#lanes").is_displayed() and page.one("#budget-bar").is_displayed()


def side(lab, name, solving_s, resting_s):
    """`solve` computes in a library, and `rest` sleeps."""
    made = rewritten(lab, {
        "frames": ["function module file line kind", ("solve", "m.py", "/home/ada/m.py", 3, 2),
                   ("dgesv", "libblas.so", "", 0, 0), ("rest", "m.py", "/home/ada/m.py", 9, 2)],
        "stacks": ["parent frame", (-1, 0), (0, 1), (-1, 2)],
        "labels": ["name", ("OCN",)],
        "spans": ["time duration_s label", (solving_s, solving_s, 0)],
        "stack_samples": ["time start_s seconds process tid stack activity file flags",
                          (solving_s, 0, solving_s, 0, 1, 1, CPU, -1, 0),
                          (100, 100 - resting_s, resting_s, 0, 1, 2, SLEEP, -1, 0)],
    }, id=name.encode().hex().ljust(16, "0"), name=name, commit=f"commit-of-{name}",
        stacks={"hz": 100}, metrics={"wall_s": solving_s + resting_s, "cpu_s": solving_s})
    return (lab.folder / made).rename(lab.folder / f"{name}.h5").name


def test_a_comparison_names_its_sides_and_what_changed_in_own_code(show, lab):
    page = show(lab, side(lab, "before", 20, 30), side(lab, "after", 60, 10))
    assert page.one("h1").text == "after (run 61667465) against the baseline before (run 6265666f)"
    assert page.all(".verdicts > div")[1].text.split("\n") == [
        "CPU time", "+200% unclear", "20 s → 60 s"]
    baseline, current = (part.text for part in page.all("#sides > div"))
    assert baseline.startswith("Baseline") and "commit-of-before" in baseline
    assert current.startswith("Current") and "commit-of-after" in current
    assert [heading.text.split(" that")[0] for heading in page.all("#own-code h3")] == [
        "CPU time", "Waiting"]
    assert cells(page, "#own-code tr:has(td)") == [
        ["solve", "m.py", "20 s", "60 s", "+40 s", "dgesv"],
        ["rest", "m.py", "30 s", "10 s", "-20 s", "sleep"]]
    assert cells(page, "#timers tr:has(td)") == [["OCN", "20 s", "60 s", "+40 s"]]
    assert cells(page, "#all-code tr:has(td)")[0][0] == "dgesv"
    assert not RAW_NAME.search(page.one("main").text)


def test_a_history_is_in_words_and_each_step_is_ready_to_bisect(show, lab):
    nights(lab, wall_s=[100 + night % 3 for night in range(19)] + [111]
           + [120 + night % 3 for night in range(20)],
           peak_memory_bytes=[(900 if night == 9 else 500) * MIB for night in range(40)])
    (step,) = lab.rows("trend", "name=nightly")
    page = show(lab, "name=nightly")
    assert [chart.get_attribute("aria-label") for chart in page.all("#history svg")] == [
        "History of wall time, in seconds", "History of peak memory, in MiB"]
    assert not RAW_NAME.search(page.one("main").text)
    event = page.one("main > section:first-of-type .event")
    assert re.match(r"Wall time rose by 19\.\d%, from 101 s to 12\d s: worse", event.text)
    assert step["range_runs"] > 1 and f"one of the {step['range_runs']} from" in event.text
    assert step["earliest_id"][:8] in event.text and step["latest_id"][:8] in event.text
    assert copied(page, page.one(".event .copy")) == (
        f"git bisect start {step['new_commit']} {step['old_commit']}")
    assert cells(page, "#outliers tr")[1][:3] == ["Peak memory", "900 MiB", "500 MiB"]


def bars(markup):
    figure = markup[markup.index("<svg"):markup.index("</svg>")]
    return re.findall(r'<rect class="bar[^"]*" x="\S+" y="\S+" width="\S+"', figure)


def test_a_matrix_is_drawn_as_in_plot(show, lab):
    runs = list(itertools.product(["old", "new"], ["pack", "check", "list"], ["a", "b"], [1, 2],
                                  [0, 0.01, 0.02, 0.03, 0.04]))
    lines = [f"m,2026-01-01T00:{i // 60:02}:{i % 60:02},{v},{op},{folder},{workers},"
             f"{(30 if (v, op) == ('new', 'check') else 20) / workers + noise}"
             for i, (v, op, folder, workers, noise) in enumerate(runs)]
    lab.rows("import", lab.write("m.csv", "\n".join(
        ["name,started,tag.v,op,dir,workers,wall_s", *lines])))
    for on_page, in_plot, count in [(["v=new"], ["--by", "workers"], 12),
                                    (["v=old", "v=new", "--panel", "dir"], [], 24)]:
        drawn = bars(lab.analyze("html", *on_page))
        assert len(drawn) == count and drawn == bars(lab.analyze("plot", *on_page, *in_plot))
    assert "<td>pack</td><td>a</td>" in lab.analyze("html", "v=new")
    page = show(lab, "v=old", "v=new,..now")
    assert page.one("h1").text == "v=new against the baseline v=old"
    assert "4 worse, 8 same" in page.one(".verdicts").text
    assert re.search(r"Worst: \+\d+\.\d% at .*op=check", page.one(".verdicts").text)
    assert not RAW_NAME.search(page.one("main").text) and fits_a_narrow_window(page)
    assert "do not differ in 'v'" in lab.refusal(ANALYZE, "html", "v=old", "--panel", "v")
    assert "'size' does not tell" in lab.refusal(
        ANALYZE, "html", "v=old", "v=new", "--panel", "size")
