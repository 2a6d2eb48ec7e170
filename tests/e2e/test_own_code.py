"""The user's own code comes first, with the library calls beneath it and the text of its lines."""
import collections
import pathlib
import platform
import re
import shutil

import h5py
import pytest

from harness import ANALYZE, PYTHON, TRUTH, WORKLOADS, by
from stacks import CPU, samples

SPIN = """import time
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: sum(range(9999))
"""
SCRIPT = """import sys, time, zlib
sys.path.insert(0, "env/lib/python3.0/site-packages")
import solver
def simulate():
    solver.spin(  # a remark
        0.45)
def pack(data):
    end = time.process_time() + 0.15
    while time.process_time() < end: zlib.compress(data)
simulate()
pack(bytes(range(256)) * 999)
"""
C_SPIN = "for (volatile long n = 0, end = clock() + %d; n %% 99999 || clock() < end; n++);"
PACKAGES = "env/lib/python3.0/site-packages"


def shares(lab, *options, key="function"):
    rows = lab.rows("hot", *options)
    return {name: row["self_percent"] for name, row in by(key, rows).items()}


def stored_lines(run):
    with h5py.File(run.path) as file:
        return set(file["source_lines/text"].asstr()[:]) if "source_lines" in file else set()


@pytest.fixture(scope="module")
def script(shared_lab):
    shared_lab.write(f"{PACKAGES}/solver.py", SPIN)
    path = shared_lab.write("job.py", SCRIPT)
    run = shared_lab.record("--stacks=250", PYTHON, "job.py")
    path.unlink()
    return run


def test_library_time_goes_to_the_nearest_own_frame(shared_lab, script):
    rows = shared_lab.rows("hot", "--own")
    own = by("function", rows)
    assert [own["simulate"]["self_s"], own["pack"]["self_s"]] == pytest.approx([0.45, 0.15],
                                                                               abs=0.06)
    assert own["simulate"]["call"] == "spin" and "deflate" in str(own["pack"])
    assert "spin" not in own
    assert sum(row["self_percent"] for row in rows) == pytest.approx(100, abs=0.5)


def test_summary_and_report_lead_with_own_lines(shared_lab, script):
    summary = " ".join(script.stderr.split())
    assert re.search(r"Yours simulate \d+%, pack .* Line job.py:5 \d+% `solver.spin\(0.45\)`, "
                     r"in spin Hot", summary)
    assert re.search(r"(?s)Your code.*simulate \(job.py\).*job.py:5, in spin.*solver.spin\(0.45\)"
                     r".*pack \(job.py\).*Hot functions", shared_lab.analyze("report"))
    assert shared_lab.rows("hot", "--own", "--by", "line")[0]["source"] == "solver.spin(0.45)"


def test_only_own_lines_are_stored(script):
    assert "solver.spin(0.45)" in stored_lines(script)
    assert not any("sum(range" in line for line in stored_lines(script))


def test_anonymize_drops_the_text_of_lines(shared_lab, script):
    for options, is_kept in (((), True), (["--anonymize"], False)):
        shared_lab.analyze("html", "-o", "page.html", *options)
        page = (shared_lab.folder / "page.html").read_text()
        assert "simulate" in page and ("solver.spin(0.45)" in page) == is_kept


def test_owner_can_be_changed_afterwards(shared_lab, script):
    assert shares(shared_lab, "--own", "--own-code", "solver.py")["spin"] > 50
    assert shares(shared_lab, "--own", "--library-code", "job.*")["[not under your code]"] > 90
    assert shared_lab.ask("report", "--own-code", "solv*")["hot_own"][0]["function"] == "spin"
    assert "--own" in shared_lab.refusal(ANALYZE, "hot", "--own", "--python")


def test_owner_given_when_recording(lab):
    lab.write(f"{PACKAGES}/solver/__init__.py", SPIN)
    run = lab.record("--stacks", "--own-code", "solver", PYTHON, "-c",
                     "import solver; solver.spin(0.2)", env={"PYTHONPATH": lab.folder / PACKAGES})
    assert run.summary["hot_own_lines"][0]["source"].endswith("sum(range(9999))")
    assert shares(lab, "--own")["spin"] > 50


def test_installed_program_owns_its_package(lab):
    lab.write(f"{PACKAGES}/solver.py", SPIN)
    lab.write(f"{PACKAGES}/stash/cli.py", "import solver\ndef main():\n    solver.spin(0.2)\n")
    entry_point = lab.write("env/bin/tool", "from stash.cli import main\nmain()\n")
    run = lab.record("--stacks", PYTHON, entry_point, env={"PYTHONPATH": lab.folder / PACKAGES})
    line = run.summary["hot_own_lines"][0]
    assert (line["function"], line["source"], line["call"]) == ("main", "solver.spin(0.2)", "spin")


def test_secrets_are_removed_from_lines(lab):
    lab.write(f"{PACKAGES}/client.py", SPIN + "def call(*_, **__): spin(0.08)\nlogin = call\n")
    lab.write("job.py", """from client import call, login
call(password="hunter-one")
call("https://me:hunter-two@example.invalid/data")
call("hunter-three", 3)
call(4)  # hunter-four
login("me", "hunter-five")
call({"api_key":
      "hunter-six"})
""")
    run = lab.record("--stacks", PYTHON, "job.py",
                     env={"MY_TOKEN": "hunter-three", "PYTHONPATH": lab.folder / PACKAGES})
    assert {'call(password="REDACTED")', "call(4)"} <= stored_lines(run)
    assert sum("REDACTED" in line for line in stored_lines(run)) == 5
    assert b"hunter" not in pathlib.Path(run.path).read_bytes()


def test_file_edited_during_the_run_gives_no_text(lab):
    lab.write("job.py", SPIN + "spin(0.15)\nopen(__file__, 'w').write('other()\\n' * 9)\n")
    run = lab.record("--stacks", PYTHON, "job.py")
    assert run.summary["hot_own_lines"][0]["line"] == 4 and not stored_lines(run)


def test_unnamed_function_takes_its_callers_name(lab):
    library = lab.compile(lab.write("bare.c", """#include <time.h>
__attribute__((noinline)) static void hidden(void) { %s }
void run(void) { hidden(); clock(); }
""" % (C_SPIN % 200000)), "-shared", "-fPIC", "-s")
    run = lab.record("--stacks", WORKLOADS / "hazards", "plugins", library)
    assert run.summary["hot"][0]["function"] == "inside run"
    assert shares(lab)["inside run"] > 70
    assert lab.rows("hot", "--inlined")[0]["function"].startswith("bare+0x")


def test_templates_are_folded(lab):
    program = lab.compile(lab.write("order.cpp", """#include <algorithm>
#include <ctime>
void arrange(int *begin, int *end) {
    std::sort(begin, end);
}
int main() {
    static int numbers[9999];
    for (unsigned seed = 1; clock() < 250000; arrange(numbers, numbers + 9999))
        for (int &number : numbers) number = (int)(seed = seed * 69069 + 1);
}
"""), "-O0", compiler="g++")
    line = lab.record("--stacks", program).summary["hot_own_lines"][0]
    assert (line["function"], line["call"]) == ("arrange", "std::sort")
    assert line["source"] == "std::sort(begin, end);"
    assert shares(lab)["inside std::sort"] > 70
    assert "inside std::sort" not in shares(lab, "--inlined")


def test_import_machinery_is_one_frame(lab):
    lab.write("heavy.py", SPIN + "spin(0.15)\n")
    run = lab.record("--stacks", PYTHON, "-c", "import heavy")
    assert any(frame.function == "_find_and_load"
               for sample in samples(run.path) for frame in sample.frames)
    stack = lab.analyze("hot", "--python", "--by", "stack", "--top", "1")
    assert len(re.findall(r"\bimport\b", stack)) == 1 and "_find_and_load" not in stack


def test_cython_functions_get_their_python_names(lab):
    names = {"__pyx_pw_5model_6Solver_13advance": "model.Solver.advance",
             "__pyx_f_5model_4grid_fill_halo": "model.grid.fill_halo",
             "__pyx_pf_5model_3get_item": "model.get_item"}
    functions = "".join(f"void {name}(void) {{ {C_SPIN % 60000} }}\n" for name in names)
    calls = "".join(f"{name}();" for name in names)
    source = lab.write("model.c", f"#include <time.h>\n{functions}int main(void) {{ {calls} }}")
    lab.record("--stacks", lab.compile(source, "-O0"))
    assert set(names.values()) <= set(shares(lab))


def test_openmp_workers_count_for_their_callers(lab):
    program = lab.compile(lab.write("team.c", """#include <time.h>
static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}
void share_out(double seconds) {
#pragma omp parallel num_threads(2)
    for (double end = now() + seconds; now() < end;)
        for (volatile int n = 0; n < 99999; n++);
}
void ocean(void) { share_out(0.45); }
void ice(void) { share_out(0.2); }
int main(void) { ocean(); ice(); }
"""), "-O0", "-fopenmp")
    lab.record("--stacks=250", program, env={"OMP_WAIT_POLICY": "passive"})
    rows = by("function", lab.rows("hot"))
    assert [rows["ocean"]["total_s"], rows["ice"]["total_s"]] == pytest.approx([0.9, 0.4], abs=0.1)
    assert rows["[worker thread]"]["total_s"] == pytest.approx(0.65, abs=0.1)


def test_blas_workers_count_for_the_line_that_called(lab):
    library = lab.compile(lab.write("blas.c", """#include <pthread.h>
#include <time.h>
static void *kernel(void *unused) {
    for (struct timespec used = {0}; used.tv_nsec < 300000000;
         clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used))
        for (volatile int n = 0; n < 99999; n++);
    return unused;
}
void multiply(void) {
    pthread_t worker;
    pthread_create(&worker, 0, kernel, 0);
    kernel(0);
    pthread_join(worker, 0);
}
"""), "-O0", "-shared", "-fPIC", "-g0")
    library = shutil.move(library, lab.write(f"{PACKAGES}/numbers.libs/libopenblas.so.0", ""))
    lab.write("job.py", f"import ctypes\ndef solve():\n    ctypes.CDLL('{library}').multiply()\n"
                        "solve()\n")
    run = lab.record("--stacks=250", PYTHON, "job.py")
    line = run.summary["hot_own_lines"][0]
    assert (line["function"], line["line"]) == ("solve", 3)
    assert line["self_s"] > 0.8 * run.metrics["cpu_s"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the assembly is x86-64's")
@pytest.mark.parametrize("is_shared", [False, True])
def test_assembly_without_unwinding_rules_keeps_its_caller(lab, is_shared):
    lab.write("kernel.s", """
    .globl kernel
    .type kernel, @function
kernel:
    push %rbp
    sub $8192, %rsp
    mov $999999, %ebp
1:  dec %ebp
    jnz 1b
    add $8192, %rsp
    pop %rbp
    ret
    .size kernel, . - kernel
    .section .note.GNU-stack, "", @progbits
""")
    lab.run("cc", "-shared", "-o", "libkernel.so", "kernel.s")
    source = lab.write("caller.c", """#include <time.h>
void kernel(void), (*volatile chosen)(void) = kernel;
void deeper(int depth) { depth ? deeper(depth - 1) : (void)clock(); }
void aside(void) { volatile char room[256]; room[0] = 0; kernel(); }
void direct(void) { while (clock() < 150000) deeper(99), kernel(); }
void both(void) { while (clock() < 400000) aside(), kernel(); }
void pointed(void) { while (clock() < 550000) deeper(99), chosen(); }
int main(void) { direct(); both(); pointed(); }
""")
    linked = ["-Wl,--no-as-needed", lab.folder / "libkernel.so"] if is_shared else ["kernel.s"]
    run = lab.record("--stacks=250", lab.compile(source, "-O0", *linked))
    callers = collections.Counter(
        sample.frames[-2].function for sample in samples(run.path)
        if sample.activity == CPU and sample.frames[-1].function == "kernel")
    assert callers["direct"] and callers["aside"] and callers["both"] > callers["aside"] / 4
    callers.pop("[unwinding failed]" if is_shared else "pointed")
    assert set(callers) == {"direct", "aside", "both"}


def test_few_samples_are_admitted(lab, shared_lab, script):
    run = lab.record("--stacks", TRUTH, "split", 0.15, 0.05)
    count = sum(sample.seconds for sample in samples(run.path) if sample.activity == CPU) * 100
    for text in (run.stderr, lab.analyze("hot"), lab.analyze("report")):
        said = re.search(r"only about (\d+) samples", " ".join(text.split()))
        assert int(said[1]) == pytest.approx(count, abs=1)
    plenty = " ".join(shared_lab.analyze("hot").split())
    assert "only about" not in plenty and re.search(r"under [\d.]+% rests on fewer than 10", plenty)
