"""The page's flame graph, its search and its tables, on stacks whose times are known."""
import collections
import json

import h5py
import pytest
from pytest import approx
from selenium.webdriver import Keys

from harness import HOSTILE
from made_up import LENGTH_S, rewritten

NATIVE, INLINED, PYTHON, INTERPRETER, MARKER, R = range(6)
CPU, SLEEP = 0, 6
Frame = collections.namedtuple("Frame", "function module file line first_line kind source")


def own(function, line, source="", first_line=1):
    return Frame(function, "model.py", "/home/ada/model.py", line, first_line, PYTHON, source)


def library(function, module):
    return Frame(function, module, f"/usr/lib/python3.11/site-packages/{module}", 1, 1, PYTHON, "")


def native(function, module="libblas.so", kind=NATIVE):
    return Frame(function, module, "", 0, 0, kind, "")


def machinery(function):
    name = "<frozen importlib._bootstrap>"
    return Frame(function, name, name, 1, 1, PYTHON, "")


def with_stacks(lab, name, samples):
    """A sample is its start, its end, its activity and its frames, the outermost first."""
    frames, stacks, rows = {}, {}, []
    for start, end, activity, path in samples:
        stack = -1
        for frame in path:
            stack = stacks.setdefault((stack, frames.setdefault(frame, len(frames))), len(stacks))
        rows.append((end, start, end - start, 0, 1, stack, activity, -1, 0))
    made = rewritten(lab, {
        "frames": ["function module file line first_line kind", *(frame[:6] for frame in frames)],
        "": ["time cpu_s", *((time, 0) for time in range(LENGTH_S + 1))],
        "stacks": ["parent frame", *stacks],
        "source_lines": ["frame text", *((row, frame.source) for frame, row in frames.items())],
        "stack_samples": ["time start_s seconds process tid stack activity file flags", *rows],
    }, id=name.encode().hex().ljust(16, "0"), name=name, stacks={"hz": 100})
    (lab.folder / made).rename(lab.folder / f"{name}.h5")
    return f"{name}.h5"


LONG_NAME = "kernel<" + "std::pair<int, double>, " * 20 + "int>"
IMPORT = [own("<module>", 1, "import numpy"), machinery("_find_and_load"),
          machinery("_load_unlocked"), library("<module>", "numpy/__init__.py")]
TOP = own("<module>", 30, "main()")
SOLVE = [TOP, own("step", 11, "x = solve(a, b)"), library("solve", "numpy/linalg.py"),
         native("PyObject_Call", "python3.11", INTERPRETER), library("_check", "numpy/linalg.py"),
         native("dgesv")]
SAMPLES = [
    (0, 4, CPU, [*IMPORT, library("add_docs", "numpy/docs.py")]),
    (4, 6, CPU, IMPORT[:2]),
    (6, 26, CPU, [*SOLVE, native(LONG_NAME)]),
    (26, 30, CPU, [*SOLVE, native("libblas.so+0x10"), native("libblas.so+0x20")]),
    (30, 40, CPU, [TOP, own("step", 12, HOSTILE)]),
    (40, 50, SLEEP, [TOP, own("rest", 16, "time.sleep(10)"), native("nanosleep", "libc.so.6")]),
    (50, 58, CPU, [TOP, own("save", 20, "dump(x)"), library("dump", "json/__init__.py"),
                   library("encode", "json/encoder.py"), own("<lambda>", 22, first_line=22)]),
    (58, 63, CPU, [TOP, own("save", 21), own("save", 21), own("<lambda>", 23, first_line=23)]),
    (63, 70, CPU, [TOP, own("save", 19), native("dgesv"), native("pivot", kind=INLINED)]),
    (70, 90, CPU, [library("_bootstrap", "threading.py"), library("work", "pool.py")]),
]


@pytest.fixture(scope="module")
def model(shared_lab):
    return with_stacks(shared_lab, "model", SAMPLES)


@pytest.fixture
def page(show, shared_lab, model):
    return show(shared_lab, model)


def box(page, name):
    return page.one(f"#flame button[aria-label^='{name}\\a ']")


def labels(page, selector="#flame button"):
    return page.driver.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)",
        selector)


def table(page, name):
    headings, *rows = page.driver.execute_script(f"return byId('{name}').allRows()")
    return [dict(zip(headings, row)) for row in rows]


def times(page, name="hot", column="FUNCTION"):
    return {row[column]: row["TIME"] for row in table(page, name)}


def click(page, element):
    """The driver scrolls what it clicks to an edge, where the selection's bar may cover it."""
    page.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
    element.click()


def press(page, group, value):
    click(page, page.one(f"#{group} button[value={value}]"))


def type_window(page, start, end):
    for field, value in (("#to", end), ("#from", start)):
        page.one(field).send_keys(Keys.CONTROL, "a", Keys.NULL, str(value), Keys.ENTER)


def copied_by(page, button):
    click(page, button)
    page.driver.execute_script(
        "document.body.append(make('textarea', {id: 'pasted'})); byId('pasted').focus()")
    page.one("#pasted").send_keys(Keys.CONTROL, "v")
    return page.driver.execute_script(
        "const field = byId('pasted'); field.remove(); return field.value")


def test_tables_are_those_of_the_command(page, shared_lab, model):
    for name, switch, arguments in [
            ("own-lines", ("own-by", "line"), ["--own", "--by", "line"]),
            ("own-lines", ("own-by", "function"), ["--own"]),
            ("hot", ("hot-by", "module"), ["--by", "module"]),
            ("hot", ("hot-by", "function"), []),
            ("hot", ("folding", "none"), ["--inlined"]),
            ("hot", ("views", "wait"), ["--inlined", "--clock", "wait"])]:
        press(page, *switch)
        shown = [(row.get("FUNCTION") or row["MODULE"], row.get("CALLS", ""),
                  float(row["SELF"][:-1]), float(row["TOTAL"][:-1])) for row in table(page, name)]
        told = [(row["function"], row.get("call") or "", row["self_percent"], row["total_percent"])
                for row in shared_lab.rows("hot", model, *arguments) if row["self_s"]]
        assert sorted(shown) == [approx(row, abs=0.06) for row in sorted(told)], arguments


def test_libraries_fold_away_and_unfold(page):
    assert set(labels(page, "#flame .own")) == {"model.py <module>", "step", "save", "<lambda>"}
    assert set(labels(page, "#flame button:not(.own)")) == {
        "all: 80 s", "import", "numpy/__init__.py <module>", "solve", f"… {LONG_NAME}",
        "… inside dgesv", "dump", "dgesv", "[not under your code]", "_bootstrap", "work"}
    colours = {box(page, name).value_of_css_property("background-color")
               for name in ("step", "solve")}
    assert len(colours) == 2
    press(page, "folding", "libraries")
    assert {"_check", "encode", "add_docs", "import", "inside dgesv"} <= set(labels(page))
    assert "_load_unlocked" not in labels(page)
    press(page, "folding", "none")
    assert {"_load_unlocked", "libblas.so+0x20"} <= set(labels(page))
    assert "import" not in labels(page)
    click(page, box(page, "_check"))
    press(page, "folding", "own")
    assert page.one("#stacks .scope").text == "Of 24 s of CPU time in solve."
    click(page, page.one("#unfold-box"))
    assert "_check" in labels(page) and page.driver.switch_to.active_element.text == "solve"


def test_search_and_tables_follow_the_window(page):
    page.one("#search").send_keys("DGESV")
    assert page.one("#found").text.startswith("38.8%, 31 s")
    type_window(page, 16, 36)
    assert page.one("#found").text.startswith("70.0%, 14 s")
    assert labels(page, "#flame .hides-match") == [f"… {LONG_NAME}"]
    assert times(page) == {"inside dgesv": "4 s", "dgesv": "0 ms"}
    assert times(page, "own-lines", "WHERE") == {"model.py:11": "14 s"}
    page.one("#search").send_keys(Keys.ESCAPE)
    assert times(page) == {LONG_NAME: "10 s", "step": "6 s", "inside dgesv": "4 s"}
    assert times(page, "own-lines", "WHERE") == {"model.py:11": "14 s", "model.py:12": "6 s"}
    type_window(page, 41, 49)
    assert page.one("#flame-remark").text == "No CPU time in this selection."
    press(page, "views", "wait")
    assert times(page, "own-lines", "SOURCE") == {"time.sleep(10)": "8 s"}
    type_window(page, 45, 54)
    press(page, "views", "wall")
    assert times(page) == {"nanosleep": "5 s", "<lambda>": "4 s"}


def test_search_and_tables_follow_the_zoomed_box(page):
    click(page, box(page, "save"))
    assert [(row["FUNCTION"], row["SELF"], row["MOSTLY FROM"]) for row in table(page, "hot")] == [
        ("<lambda>", "40.0%", ""), ("dgesv", "35.0%", "model.py:19"), ("<lambda>", "25.0%", "")]
    assert page.one("#lines .scope").text == "Of 20 s of CPU time in save."
    page.one("#search").send_keys("dgesv")
    assert page.one("#found").text == "35.0%, 7 s in the zoomed box"
    press(page, "views", "wait")
    assert page.one("#flame-remark").text == "save has no waiting here, so all is shown."


def test_the_address_keeps_the_view(page):
    click(page, box(page, "solve"))
    press(page, "folding", "libraries")
    page.one("#search").send_keys("kernel")
    address, before = page.driver.current_url, (labels(page), table(page, "hot"))
    assert "_check" in before[0] and "save" not in before[0]
    page.driver.get("about:blank")
    page.driver.get(address)
    assert (labels(page), table(page, "hot")) == before
    assert page.one("#search").get_attribute("value") == "kernel"
    for nonsense in ("frame=9999&fold=constructor&clock=__proto__", "frame=length&hot=x&own=y"):
        page.driver.get(f"{address.split('#')[0]}#{nonsense}")
        assert labels(page)[0] == "all: 80 s" and "save" in labels(page)


def test_lines_and_their_source(page):
    click(page, box(page, "step"))
    assert [text.split(None, 4) for text in labels(page, "#frame-details li")] == [
        ["24", "s", "at", "model.py:11", "x = solve(a, b)"],
        ["10", "s", "at", "model.py:12", HOSTILE]]
    assert labels(page, "#lines .source") == ["x = solve(a, b)", HOSTILE]
    assert len(page.all("script")) == 2 and not page.all("img")
    page.one("#search").send_keys("model.py:1")
    assert page.one("#found").text == "No match in the zoomed box"
    page.one("#search").send_keys("2")
    assert labels(page, "#flame .match") == ["step"] and times(page) == {"step": "10 s"}


def test_anonymous_pages_have_lines_but_no_source(show, shared_lab, model):
    page = show(shared_lab, model, "--anonymize")
    assert times(page, "own-lines", "WHERE")["model.py:11"] == "24 s"
    assert "solve(a, b)" not in page.driver.page_source
    assert "/home/ada" not in page.driver.page_source


def test_a_function_and_a_stack_are_copied_whole(page):
    assert copied_by(page, page.one("#hot .name .copy")) == LONG_NAME
    click(page, box(page, LONG_NAME))
    function, stack = page.all("#frame-details .copy")
    assert copied_by(page, stack).splitlines() == [
        "<module> (model.py:30)", "    main()", "step (model.py:11)", "    x = solve(a, b)",
        "solve (numpy/linalg.py)", "_check (numpy/linalg.py)", "dgesv (libblas.so)",
        f"{LONG_NAME} (libblas.so)"]
    assert copied_by(page, function) == LONG_NAME


def test_keyboard_and_narrow_window(page):
    def after(*keys):
        page.driver.switch_to.active_element.send_keys(*keys)
        return page.driver.switch_to.active_element.text

    click(page, page.one("#search"))
    assert after(Keys.TAB, Keys.ARROW_DOWN, Keys.ARROW_DOWN, Keys.ARROW_RIGHT) == "save"
    assert after(Keys.ENTER, Keys.ARROW_DOWN) == "dump" and "step" not in labels(page)
    assert after(Keys.TAB) == "Copy function"
    assert after(Keys.SHIFT, Keys.TAB) == "dump"
    assert after(Keys.ESCAPE) == "all: 80 s" and "step" in labels(page)
    click(page, box(page, LONG_NAME))
    page.driver.execute_script("document.body.style.width = '500px'")
    assert page.driver.execute_script(
        "return ['stacks', 'lines'].map((id) => byId(id).scrollWidth - byId(id).clientWidth)"
    ) == [0, 0]


def test_long_names_leave_room_for_fewer_boxes(show, lab):
    samples = [(0, 1 + (n == 7), CPU, [TOP, native(f"f{n}_" + "x" * 5000)]) for n in range(1500)]
    samples += [(0, 0.5, CPU, [TOP, own(f"small{n}", 40 + n)]) for n in range(6)]
    page = show(lab, with_stacks(lab, "wide", samples))
    assert (lab.folder / "page.html").stat().st_size < 2e6
    assert list(times(page))[:3] == [
        "[smaller stacks]", "[smaller stacks of your code]", "f7_" + "x" * 5000]
    assert times(page, "own-lines") == {
        "<module>": "25 min", "[smaller stacks of your code]": "3 s"}
    shares = [page.one(selector).rect["width"] / box(page, "all").rect["width"]
              for selector in ("#flame .narrow", "#flame [aria-label^='[smaller']")]
    assert sum(shares) == approx(1, abs=0.01) and shares[0] > 0.05
    page.one("#search").send_keys("small3")
    assert page.one("#found").text.endswith("min is in stacks too small to search")


def test_an_inlined_line_is_the_same_line(show, lab):
    called = Frame("mix", "model", "/home/ada/mix.c", 7, 0, NATIVE, "")
    run = with_stacks(lab, "mixed", [(0, 30, CPU, [called]),
                                     (30, 50, CPU, [called, called._replace(kind=INLINED)])])
    (row,) = table(show(lab, run, "--own-code", "mix.c"), "own-lines")
    assert (row["WHERE"], row["TIME"], row["TOTAL"]) == ("mix.c:7", "50 s", "100.0%")


def test_a_comparison_says_which_side_lacks_stacks(show, lab):
    run = with_stacks(lab, "sampled", SAMPLES)
    plain = rewritten(lab, {}, name="sampled")
    with h5py.File(lab.folder / plain, "r+") as file:
        summary = json.loads(file.attrs["summary"])
        del summary["stacks"]
        file.attrs["summary"] = json.dumps(summary)
    assert "The baseline has no stacks" in show(lab, plain, run).one("#stacks").text


def test_a_comparison_shows_what_vanished_and_keeps_the_clocks_apart(show, lab):
    def run(name, **seconds):
        return with_stacks(lab, name, [
            (0, time, SLEEP if function == "rest" else CPU, [TOP, own(function, len(name))])
            for function, time in seconds.items()])

    page = show(lab, run("old", steady=10, dropped=20, grown=5, rest=9),
                run("newer", steady=10.5, added=10, grown=19.5, rest=3))
    assert labels(page, "#stack-sides > *") == [
        "Baseline", "old (run 6f6c6400)", "Current", "newer (run 6e657765)"]
    assert labels(page, "#flame .faster")[-1] == "−6 s rest" and len(labels(page)) == 3
    press(page, "views", "cpu")
    assert labels(page, "#flame .vanished") == ["−20 s dropped"]
    assert labels(page, "#flame .appeared") == ["+10 s added"]
    assert labels(page, "#flame .same") == ["steady"]
    assert box(page, "dropped").rect["width"] == approx(box(page, "all").rect["width"] / 3, abs=1)
    assert [(row["FUNCTION"], row["CHANGE"]) for row in table(page, "hot")] == [
        ("dropped", "−20 s"), ("grown", "+14.5 s"), ("added", "+10 s"), ("steady", "+500 ms")]
    press(page, "widths", "current")
    assert not page.all("#flame .vanished")
    assert box(page, "added").rect["width"] == approx(box(page, "all").rect["width"] / 4, abs=1)


def test_r_is_coloured_and_named_as_interpreted_code(show, lab, page):
    python_colour = box(page, "step").value_of_css_property("background-color")
    assert labels(page, "#key span")[0] == "your Python"
    fit = Frame("fit", ".GlobalEnv", "", 0, 0, R, "")
    page = show(lab, with_stacks(lab, "r", [(0, 50, CPU, [fit, native("dgesv")])]))
    assert labels(page, "#key span")[0:3:2] == ["your R", "R library"]
    assert box(page, "fit").value_of_css_property("background-color") == python_colour
