"""R's own functions, on two versions whose contexts differ."""
import pytest

from harness import ROOT
from installed import PROGRAMS, installed, split
from stacks import CPU, MARKER, R_FRAME, SLEEP, samples

QUIET = {"OPENBLAS_NUM_THREADS": 1}
both = pytest.mark.parametrize("version", ["r-old", "r-new"])


def record(lab, version, *arguments, env=(), **options):
    return lab.record("--stacks=250", installed(version, "Rscript"), *arguments,
                      env={**QUIET, **dict(env)}, **options)


def chains(run, activity):
    """Each sample's R functions and remarks, outermost first, and its seconds."""
    return [(" ".join(f.function for f in sample.frames if f.kind in (R_FRAME, MARKER)),
             sample.seconds) for sample in samples(run.path) if sample.activity == activity]


@both
def test_split(lab, version):
    run = record(lab, version, PROGRAMS / "split.R", status=3)
    assert run.stdout == "done\n" and run.stderr.startswith("remark\nrunprof: ")
    assert split(lab, "sixty", "thirty", "ten") == pytest.approx([60, 30, 10], abs=5)
    assert "r-unsupported" not in run.warnings and "Python" not in run.stderr

    rows = {row["function"]: row for row in lab.rows("hot", "--top", "0")}
    assert (rows["sixty"]["language"], rows["sixty"]["module"]) == ("r", ".GlobalEnv")
    assert rows["lapply"]["module"] == "base"
    assert rows.get("Rf_eval", {"total_s": 0})["total_s"] < 0.2
    assert "Rf_eval" in lab.analyze("hot", "--interpreter", "--top", "0")
    own = {row["function"] for row in lab.rows("hot", "--own")}
    assert {"sixty", "thirty", "ten", "<top level>"} <= own and not {"lapply", "do.call"} & own
    finding, = [entry for entry in lab.ask("report")["findings"] if "sixty" in str(entry)]
    assert "keep.source" in str(finding)


@both
def test_kinds_of_call(lab, version):
    run = record(lab, version, PROGRAMS / "kinds.R")
    running = chains(run, CPU)

    def seconds(ending, start=""):
        return sum(s for chain, s in running if chain.startswith(start) and chain.endswith(ending))

    for ending in ["<top level> area area.circle spin",
                   "<top level> volume volume,Box volume,Box spin",
                   "<top level> enclosing Map mapply nested spin",
                   "<top level> enclosing mapply function(row, column) spin",
                   "<top level> fit spin",
                   "<top level> shallow" + " descend" * 51 + " spin",
                   "lapply worker spin"]:
        assert seconds(ending) > 0.04, ending
    assert seconds(" descend" * 390 + " spin", start="[truncated] descend") > 0.04
    assert any("<top level> lapply median median.default" in chain for chain, _ in running)

    # R calls C, which calls R.
    woven = {tuple(f.module for f in sample.frames if f.function in ("optimise", "objective")
                   or f.module == "stats.so") for sample in samples(run.path)
             if any(f.function == "objective" for f in sample.frames)}
    assert {(modules[0], modules[-2], modules[-1]) for modules in woven if len(modules) > 2} == {
        ("stats", "stats.so", ".GlobalEnv")}

    asleep = sum(s for chain, s in chains(run, SLEEP) if chain == "<top level> nap Sys.sleep")
    assert asleep > 0.3


def test_source_text(lab):
    lab.write("secret.R", """end <- proc.time()[[1]] + 0.4
Map(\\(x, password) while (proc.time()[[1]] < end) NULL, 1, "hun
ter2")""")
    record(lab, "r-new", "-e", "source('secret.R', keep.source = TRUE)")
    source = lab.rows("hot", "--own", "--by", "line")[0]["source"]
    assert source.startswith("Map(\\(x, password) while") and "ter2" not in source


@both
@pytest.mark.parametrize("compiles", [0, 3], ids=["parsed", "bytecode"])
def test_lines(lab, version, compiles):
    run = record(lab, version, "-e", "source('lines.R', keep.source = TRUE)", cwd=PROGRAMS,
                 env={"R_ENABLE_JIT": compiles})
    seconds = {}
    for sample in samples(run.path):
        ours = tuple((f.function, f.line) for f in sample.frames if f.module == "lines.R")
        seconds[ours] = seconds.get(ours, 0) + sample.seconds * (sample.activity == CPU)
    first, second = (seconds[("<top level>", 13), ("outer", line), ("inner", 5)]
                     for line in (9, 10))
    assert first > 0.2 and 0.05 < second < first
    hottest = lab.rows("hot", "--own", "--by", "line")[0]
    assert (hottest["file"], hottest["line"], hottest["source"]) == (
        str(PROGRAMS / "lines.R"), 5, "for (i in 1:100000) sqrt(i)")
    assert str(ROOT) not in lab.analyze("export", "--as", "speedscope", "--anonymize")
