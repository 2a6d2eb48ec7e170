"""The selection: its bar, its address, and the charts and lanes that follow it."""
import collections
import re

import h5py
import pytest
from pytest import approx
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from harness import HOSTILE, MIB, ROOT, TRUTH, by, wait_until
from made_up import LENGTH_S, rewritten

HELPERS = 20


def pipeline(lab):
    """A model uses a core and 100 MiB for the first 40 s, in threads io (a quarter) and solver. A
    packer uses half a core from 50 s to 90 s, and 20 MiB but for 300 MiB at 70 s. Helpers, one of
    them with a hostile name, only wait."""
    def model_s(time):
        return min(time, 40)

    def packer_s(time):
        return 0.5 * min(max(time - 50, 0), 40)

    def model_bytes(time):
        return (100 if time <= 40 else 10) * MIB

    def packer_bytes(time):
        return (300 if time == 70 else 20 * (50 <= time < 90)) * MIB

    seconds = range(LENGTH_S + 1)
    samples = [(t, 0, 0, model_s(t), model_bytes(t)) for t in range(42)]
    samples += [(t, 1, int(t == 90), packer_s(t), packer_bytes(t)) for t in range(50, 91)]
    samples += [(20 + n, 2 + n, 1, 0, 0) for n in range(HELPERS)]
    roles = ["helper"] * (HELPERS - 1) + [HOSTILE]
    path = rewritten(lab, {
        "": ["time cpu_s memory_bytes",
             *((t, float(model_s(t) + packer_s(t)), model_bytes(t) + packer_bytes(t))
               for t in seconds)],
        "processes": ["pid parent start_s role command", (1, -1, 0, "model", "model"),
                      (2, 0, 50, "packer", "packer"),
                      *((3 + n, 0, n, role, f"helper {n}") for n, role in enumerate(roles))],
        "process_samples": ["time process fate cpu_s memory_bytes", *sorted(samples)],
        "thread_samples": ["time process tid name cpu_s", *(
            (t, 0, tid, name, cpu_s) for t in range(1, 41)
            for tid, name, cpu_s in ((1, "io", 0.25), (7, "solver-1", 0.75)))],
        "labels": ["name", ("step",), ("request",)],
        "spans": ["time duration_s label", (20, 10, 0), (25, 10, 0), (60, 4, 0),
                  *(((n + 1) / 50, 0.002, 1) for n in range(2000))],
    }, peak={"time_s": 70}, metrics={"wall_s": LENGTH_S, "cpu_s": 60, "peak_threads": 3,
                                     "peak_memory_bytes": 310 * MIB})
    lab.analyze("html", path, "-o", "pipeline.html")
    return lab.folder / "pipeline.html"


@pytest.fixture(scope="module")
def path(shared_lab):
    return pipeline(shared_lab)


@pytest.fixture
def page(chromium, path):
    chromium.open(path)
    yield chromium
    chromium.check_quiet()


def visit(page, address):
    page.driver.get("about:blank")
    page.driver.get(address)


def type_window(page, start, end):
    for field, text in (("#from", start), ("#to", end)):
        page.one(field).send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, str(text), Keys.ENTER)


def choose(page, key, name):
    Select(page.one(f"#choose-{key}")).select_by_value(name)


def shown(page):
    """What the bar's fields hold, less the lists that choose all."""
    return page.driver.execute_script("""
        const fields = [...document.querySelectorAll("#selection input, #selection select")];
        return Object.fromEntries(fields.filter(({ value }) => value)
            .map(({ id, value }) => [id.replace("choose-", ""), value]));""")


def fragment(page):
    return page.driver.current_url.partition("#")[2]


def figures(page):
    return [page.one(name).text.partition(": ")[2] for name in ("#selected-cpu", "#selected-peak")]


def highest(page, chart):
    return float(page.one(f"svg[aria-label={chart}]").get_attribute("data-highest"))


def lanes(page):
    return [lane.get_attribute("data-role")
            for lane in page.all(".lane[data-role]:not([hidden], .pale)")]


def press(page, *keys):
    ActionChains(page.driver).send_keys(*keys).perform()


def test_a_typed_window_is_that_window(page):
    assert figures(page) == ["60 s", "310 MiB"]
    type_window(page, "10.00025", "0.5m")
    assert shown(page) == {"from": "10.00025", "to": "30"}
    assert fragment(page) == "from=10.00025&to=30" and not page.one("#selection-remark").text
    assert figures(page) == ["20 s", "100 MiB"]
    # The start is past the old end until the new end is typed.
    type_window(page, 60, 80)
    assert figures(page) == ["10 s", "310 MiB"]
    type_window(page, 42, 49)
    assert figures(page) == ["0 ms", "10 MiB"] and highest(page, "CPU") == 0


def test_a_window_that_is_rounded_or_refused_is_said_to_be(page):
    remark = page.one("#selection-remark")
    type_window(page, 5, 500)
    assert remark.text.startswith("Rounded to 5 to 100 s") and shown(page)["to"] == "100"
    type_window(page, 5, "5.0000001")
    assert remark.text.startswith("Rounded to 5 to 5.001 s") and shown(page)["to"] == "5.001"
    for start, end, words in ((5, "soon", "“soon” is not a time"), (5, 2, "must come after"),
                              (200, 300, "The run ends at 100 s")):
        type_window(page, start, end)
        assert words in remark.text and "still 5 to 5.001 s" in remark.text
        assert fragment(page) == "from=5&to=5.001"


def test_a_role_or_a_thread_drives_the_charts(page):
    page.one(".legend [data-role=packer]").click()
    assert shown(page)["role"] == "packer" and lanes(page) == ["packer"]
    assert figures(page) == ["20 s", "300 MiB"]
    assert highest(page, "CPU") == approx(0.5) and highest(page, "Memory") == 300 * MIB
    type_window(page, 30, 60)
    assert figures(page) == ["5 s", "20 MiB"]
    page.one(".lane[data-role=model]").click()
    assert figures(page) == ["10 s", "100 MiB"] and lanes(page) == ["model"]
    choose(page, "thread", "solver")
    assert figures(page)[0] == "roughly 7.5 s" and highest(page, "CPU") == approx(0.75)
    assert "Not known by thread" in page.one("#lanes").text
    page.one("#whole").click()
    assert shown(page) == {"from": "0", "to": "100"} and len(lanes(page)) == 2 + HELPERS


def test_a_span_drives_the_charts(page):
    assert not page.all(".veil")
    page.one(".lane[data-span=step]").click()
    # Its first two stretches overlap, and together last from 10 s to 25 s.
    assert shown(page)["span"] == "step" and figures(page) == ["17 s", "100 MiB"]
    assert page.all("svg[aria-label=CPU] .veil")
    type_window(page, 50, 100)
    assert figures(page) == ["2 s", "30 MiB"]
    type_window(page, 70, 100)
    assert figures(page)[0] == "0 ms" and "does not occur" in page.one("#lanes").text
    type_window(page, 0, 55)
    assert "packer" not in lanes(page)
    # More of these than the page holds one by one.
    choose(page, "span", "request")
    assert figures(page) == ["roughly 4 s", "at most 100 MiB"]


def test_figures_within_a_long_step_are_bounds(chromium, lab):
    """A step lasts 10 s. The job rests from 3595 s to 3600 s, and otherwise uses a core."""
    length_s = 40000
    times = sorted([3592, *range(0, length_s + 1, 5)])
    path = rewritten(lab, {}, metrics={"wall_s": length_s})
    with h5py.File(lab.folder / path, "a") as file:
        for name in [name for name in file if isinstance(file[name], h5py.Dataset)]:
            del file[name]
        file["time"] = times
        file["cpu_s"] = [time - min(max(time - 3595, 0), 5) for time in times]
        file["memory_bytes"] = [(90 if time == 3592 else 40) * MIB for time in times]
    lab.analyze("html", path, "-o", "long.html")
    visit(chromium, (lab.folder / "long.html").as_uri() + "#from=3596&to=3599")
    assert figures(chromium) == ["at most 3 s", "at most 90 MiB"]
    type_window(chromium, 3598, 3610)
    assert figures(chromium) == ["between 10 s and 12 s", "between 40 MiB and 90 MiB"]
    type_window(chromium, 3590, 3610)
    assert figures(chromium) == ["15 s", "90 MiB"]
    chromium.check_quiet()


def test_a_reload_or_a_sent_address_gives_the_same_view(page):
    type_window(page, 12.5, 35)
    page.all(".lane[data-role]")[-2].click()
    page.one("#search").send_keys("a&b=#%")
    before, address = (shown(page), figures(page), lanes(page)), page.driver.current_url
    assert before[0] == {"from": "12.5", "to": "35", "role": HOSTILE}
    page.driver.refresh()
    assert (shown(page), figures(page), lanes(page)) == before
    visit(page, address)
    assert (shown(page), figures(page), lanes(page)) == before
    assert page.driver.current_url == address


def test_back_undoes_a_gesture_or_a_run_of_keys(page):
    choose(page, "role", "model")
    page.one("#lanes").send_keys("+", "+", Keys.ARROW_LEFT)
    assert shown(page) == {"from": "31.25", "to": "56.25", "role": "model"}
    page.driver.back()
    wait_until(lambda: shown(page) == {"from": "0", "to": "100", "role": "model"})
    assert figures(page)[0] == "40 s"
    page.driver.back()
    wait_until(lambda: "role" not in shown(page))
    page.driver.forward()
    wait_until(lambda: "role" in shown(page))


def test_links_to_sections_keep_the_selection_and_the_bar_in_view(page, path):
    page.driver.set_window_size(500, 600)
    try:
        choose(page, "role", "packer")
        page.driver.execute_script("""
            const link = Object.assign(document.createElement("a"), { href: "#time", id: "link" });
            link.append("link");
            document.querySelector("header").append(link);""")
        page.one("#link").click()
        assert fragment(page) == "time&role=packer"
        for _ in range(2):
            bar, section, overflow = page.driver.execute_script("""
                const box = (id) => document.getElementById(id).getBoundingClientRect();
                return [box("selection"), box("time"),
                        document.documentElement.scrollWidth - innerWidth];""")
            assert bar["top"] == 0 and 0 <= section["top"] - bar["bottom"] < 10 and overflow <= 0
            visit(page, page.driver.current_url)
        page.driver.get(f"{path.as_uri()}#summary")
        wait_until(lambda: fragment(page) == "summary&role=packer")
    finally:
        page.driver.set_window_size(1200, 1600)


def test_a_bad_address_does_no_harm(page, path):
    visit(page, path.as_uri() + "#%zz&from=NaN&to=1e999&role=<img>&rank=3&__proto__=x&=&%")
    remark = page.one("#selection-remark").text
    assert "“NaN” is not a time" in remark and "no role “<img>”" in remark and "no rank" in remark
    assert figures(page) == ["60 s", "310 MiB"] and not page.all("img")


def test_focus_stays_in_the_process_lanes(page):
    def focused():
        return page.driver.switch_to.active_element.get_attribute("aria-label").split("\n")[0]

    page.one(".lane[data-span]").send_keys(Keys.TAB)
    assert focused() == "model"
    press(page, Keys.ARROW_DOWN, Keys.ARROW_DOWN)
    assert focused() == "helper 1"
    # The process is long gone in this window, and its lane stays all the same.
    press(page, "+", Keys.ARROW_RIGHT, Keys.ARROW_RIGHT)
    assert shown(page)["from"] == "50" and focused() == "helper 1"
    press(page, Keys.END, Keys.ENTER)
    assert shown(page)["role"] == "packer" and focused() == "packer"
    page.driver.switch_to.active_element.send_keys(Keys.SHIFT, Keys.ENTER)
    assert shown(page)["to"] == "90" and focused() == "packer"
    press(page, Keys.ESCAPE, Keys.ARROW_UP)
    assert shown(page) == {"from": "0", "to": "100"} and focused() == f"helper {HELPERS - 1}"


def test_a_drag_over_a_lane_selects_time_and_not_its_role(page):
    lane = page.one(".lane[data-role=model]")
    ActionChains(page.driver).click_and_hold(lane).move_by_offset(100, 0).release().perform()
    found = shown(page)
    assert "role" not in found and 5 < float(found["to"]) - float(found["from"]) < 15


def test_a_real_run_s_roles_have_the_figures_of_procs(show, lab):
    lab.record("sh", "-c", f"{TRUTH} hold 60 0.4; {TRUTH} split 0.4 0; sleep 0.3")
    rows = by("role", lab.rows("procs"))
    page = show(lab)
    # A window, so that the figures come from the series.
    page.one("#from").send_keys(Keys.CONTROL, "a", Keys.NULL, "0.000001", Keys.ENTER)
    choose(page, "role", "truth hold")
    assert highest(page, "Memory") == approx(rows["truth hold"]["peak_memory_bytes"], abs=1)
    choose(page, "role", "truth split")
    *_, number, unit = figures(page)[0].split()
    assert float(number) * {"ms": 0.001, "s": 1}[unit] == approx(rows["truth split"]["cpu_s"],
                                                                 rel=0.01)


def test_stack_samples_place_a_thread_in_time(show, lab):
    """Its one row covers ten seconds, and its samples the fifth of them."""
    page = show(lab, rewritten(lab, {
        "thread_samples": ["time process tid name cpu_s", (1, 0, 1, "main", 0), (1, 0, 2, "io", 0),
                           (11, 0, 2, "io", 1)],
        "stack_samples": ["time start_s seconds process tid stack activity file flags",
                          *((5 + n / 100, 5 + n / 100, 0.01, 0, 2, 0, 0, -1, 0)
                            for n in range(1, 101))]}))
    choose(page, "thread", "io")
    assert highest(page, "CPU") == approx(1, abs=0.01)
    type_window(page, 7, 11)
    assert figures(page)[0] == "roughly 0 ms"


def test_no_two_scripts_declare_one_name():
    """They are joined into one, in which a later function would silently replace an earlier."""
    names = collections.Counter(
        name for script in (ROOT / "analyze/page").glob("*.js")
        for name in re.findall(r"^(?:function|class|const|let) (\w+)", script.read_text(), re.M))
    assert names and [name for name, count in names.items() if count > 1] == []
