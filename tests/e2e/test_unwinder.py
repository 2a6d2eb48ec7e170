"""Whatever happens to the unwinder, or to the files that it reads, the run is whole."""
import pytest

from harness import MIB, PYTHON, RUNPROF, SOURCES, TRUTH, WORKLOADS, by, read_until
from stacks import CPU, faulty, samples

BUSY = """#include <time.h>
#include <unistd.h>
const char table[SIZE] = {1};
__attribute__((noinline)) void NAME(void) {
    long end = clock() + MICROSECONDS;
    for (volatile long n = 0; n % 99999 || clock() < end; n++);
}
void run(void) { NAME(); usleep(1); }
int main(int count, char **words) { NAME(); return count > 1 && pause(); }
"""
# By these, tests/support/faulty_libraries.c knows a program during a walk.
MARK = '__asm__(".text\\n.rept 705\\n.cfi_startproc\\nret\\n.cfi_endproc\\n.endr");'


def busy(lab, name, *flags, seconds=0.15, size=1, function=None):
    source = lab.write(f"{name}.c", BUSY + (MARK if "broken" in name else ""))
    return lab.compile(source, f"-DNAME={function or name + '_work'}", f"-DSIZE={size}",
                       f"-DMICROSECONDS={int(seconds * 1e6)}", *flags)


def troubles(run):
    """The warnings that are about stacks."""
    return {code for code in run.warnings if code.startswith(("stacks", "names", "mod", "unwind"))}


def cpu_by_function(run, module):
    seconds = {}
    for sample in samples(run.path):
        for name in {frame.function for frame in sample.frames if frame.module == module}:
            seconds[name] = seconds.get(name, 0) + sample.seconds * (sample.activity == CPU)
    return seconds


def test_program_overwritten_after_it_ran(lab):
    busy(lab, "large", size=200000), busy(lab, "small")
    run = lab.record("--stacks", "sh", "-c", "cp large model; ./model; cp small model; ./model; "
                     "./large; : > model; exit 7", status=7)
    assert run.summary["complete"] and troubles(run) <= {"module-changed"}
    seconds = cpu_by_function(run, "model")
    assert seconds.get("small_work", 0) < 0.2 and seconds.get("large_work", 0) < 0.35
    assert cpu_by_function(run, "large").get("large_work", 0) + seconds.get("large_work", 0) > 0.1


@pytest.mark.parametrize("build_id, overwrite", [
    ("sha1", "cat other > model"), ("sha1", ": > model"), ("none", "cp -p other model"),
    ("none", "mv other model")])
def test_samples_that_are_read_after_an_overwrite(lab, build_id, overwrite):
    """The two programs differ only in a name, and runprof is stopped while the second run ends."""
    busy(lab, "model", f"-Wl,--build-id={build_id}", function="right", seconds=0.1)
    busy(lab, "other", f"-Wl,--build-id={build_id}", function="wrong", seconds=0.1)
    first = "./model;" if "mv" not in overwrite else ""
    run = lab.record("--stacks", "sh", "-c", f"{first} kill -STOP $PPID; ./model; sleep 0.02; "
                     f"{overwrite}; kill -CONT $PPID; exit 7", status=7)
    seconds = cpu_by_function(run, "model")
    assert run.summary["complete"] and seconds and "wrong" not in seconds
    assert "unwinder-fault" not in run.warnings


def test_library_truncated_under_a_process_that_waits_in_it(lab):
    library = lab.compile(lab.write("nap.c", """#include <unistd.h>
void nap(int input) { char byte; while (read(input, &byte, 1) > 0); }"""), "-shared", "-fPIC")
    run = lab.record("--stacks", PYTHON, "-c", f"""
import ctypes, os, signal, threading, time
signal.signal(signal.SIGUSR1, lambda *_: None)
thread = threading.Thread(target=ctypes.CDLL("{library}").nap, args=[os.pipe()[0]])
thread.start()
while "{library}" not in open(f"/proc/{{os.getppid()}}/maps").read(): time.sleep(0.05)
time.sleep(0.3)
os.truncate("{library}", 0)
for _ in range(50):  # The read starts again each time, and never returns to the library.
    signal.siginterrupt(signal.SIGUSR1, False)
    signal.pthread_kill(thread.ident, signal.SIGUSR1); time.sleep(0.01)
os._exit(7)""", status=7)
    assert run.summary["complete"] and "module-changed" in run.warnings
    assert "unwinder-fault" not in run.warnings and cpu_by_function(run, "nap")


@pytest.mark.parametrize("place, fault, words", [
    ("walk", "bus", "crashed on broken"), ("name", "crash", "crashed on broken"),
    ("walk", "loop", "got stuck on broken"), ("open", "abort", "crashed"),
    ("name", "loop", "got stuck on broken"), ("name", "memory", "ran out of memory on broken"),
    ("open", "block", "got stuck")])
def test_stacks_resume_after_a_fault(lab, place, fault, words):
    """The job goes on once runprof has opened the next program, and so is past the fault."""
    busy(lab, "broken"), busy(lab, "sound"), busy(lab, "later")
    run = lab.record("--stacks", "sh", "-c", f"""./broken
        until [ -e struck ]; do sleep 0.1; done; ./sound stay &
        until grep -q /sound /proc/$PPID/maps; do sleep 0.2; done; kill $!
        ./later; {TRUTH} hold 60 1; exit 7""", env=faulty(lab, place, fault), status=7)
    assert run.summary["complete"] and troubles(run) == {"unwinder-fault"}
    assert " ".join(run.stderr.split()).count(f"reader of stacks {words} and") == 1
    assert max(lab.series(run.path, "pss_bytes")[0]) > 60 * MIB
    assert cpu_by_function(run, "later")["main"] > 0.05
    assert by("function", lab.rows("hot", "--by", "line"))["later_work"]["line"] == 6
    if place == "name":
        assert cpu_by_function(run, "broken")["broken_work"] > 0.05


def test_stacks_stop_after_too_many_faults(lab):
    busy(lab, "broken_a"), busy(lab, "broken_b"), busy(lab, "later")
    run = lab.record("--stacks", "sh", "-c", "./broken_a; ./broken_b; ./later; sleep 0.3; exit 7",
                     env=faulty(lab, "walk", "memory"), status=7)
    assert run.summary["complete"] and troubles(run) == {"unwinder-fault", "stacks-stopped"}
    assert not cpu_by_function(run, "later")
    lost = [sample.seconds for sample in samples(run.path) if "met a fault" in sample.frames[0][0]]
    assert sum(lost) == pytest.approx(0.45, abs=0.2)


@pytest.mark.parametrize("fate, most_held", [("delete", 0), ("keep", 16)])
def test_programs_that_have_ended_are_let_go(lab, fate, most_held):
    program = busy(lab, "test", "-Wl,--build-id=sha1", seconds=0.025)
    run = lab.record("--stacks", PYTHON, SOURCES / "many_programs.py", program, 30, fate)
    assert run.truth["held"] <= most_held and not troubles(run)
    named = {frame.module for sample in samples(run.path) for frame in sample.frames
             if frame.function == "test_work"}
    assert len(named) > (20 if fate == "keep" else 0)


def test_a_program_that_runs_again_and_again_stays_loaded(lab):
    compiler = busy(lab, "compiler", seconds=0.1, size=20 * MIB)
    program = busy(lab, "test", "-Wl,--build-id=sha1", seconds=0.02)
    many = f"{PYTHON} {SOURCES}/many_programs.py"
    run = lab.record("--stacks", "sh", "-c", f"""{compiler}; {compiler}; {compiler}
        {many} {program} 20 keep > /dev/null
        for _ in $(seq 200); do grep -q /copy0$ /proc/$PPID/maps || break; sleep 0.1; done
        cat /proc/$PPID/maps""")
    assert "/compiler" in run.stdout and "/copy0\n" not in run.stdout


def static_program(lab):
    return busy(lab, "solver", "-static")


def test_a_static_program_is_told_of_while_it_runs(lab):
    process = lab.start(RUNPROF, "--stacks", static_program(lab), "stay")
    line = read_until(process.stderr.fileno(), ".*\n").group()
    assert line.startswith("runprof: warning: no running stacks for solver stay: a static")
    assert "still recorded" in line and process.poll() is None


def test_attaching_is_told_of_while_it_runs(lab):
    job = lab.start("sleep", "100")
    process = lab.start(RUNPROF, "--stacks", "--pid", job.pid)
    assert "with --pid" in read_until(process.stderr.fileno(), ".*\n").group()
    assert process.poll() is None


@pytest.mark.parametrize("options, env, lines", [
    ([], {}, 1), (["-f", "%e", "-o", "time"], {}, 1), (["--repeat", "2"], {}, 1), (["-q"], {}, 0),
    (["-p"], {}, 0), (["--json", "-"], {}, 0),
    (["--stack-ranks", "1"], {"OMPI_COMM_WORLD_RANK": 1, "OMPI_COMM_WORLD_SIZE": 2}, 0)])
def test_the_line_keeps_out_of_what_scripts_read(lab, options, env, lines):
    result = lab.run(RUNPROF, "--stacks", *options, static_program(lab), env=env)
    assert result.stderr.count("runprof: warning: no running stacks") == lines


def test_only_a_program_that_matters_is_warned_of(lab):
    assert troubles(lab.record("--stacks", static_program(lab))) == {"stacks-missing"}
    run = lab.record("--stacks", "sh", "-c", f"./solver; {WORKLOADS}/truth split 0.05 0.05")
    assert not troubles(run) and "no running stacks" not in run.stderr


SLOW_LIBRARY = """#include <time.h>
void compute(double until_s) { while (clock() < until_s * CLOCKS_PER_SEC) continue; }
__attribute__((constructor)) static void start(void) { compute(0.6); }
"""


def test_slow_loading_is_not_taken_for_a_missing_agent(lab):
    library = lab.compile(lab.write("slow.c", SLOW_LIBRARY), "-shared", "-fPIC")
    source = lab.write("job.c", "void compute(double); int main(void) { compute(0.8); }")
    run = lab.record("--stacks", lab.compile(source, "-Wl,--no-as-needed", library))
    assert "stacks-missing" not in run.warnings and "without the agent" not in run.stderr
    loading = [row for row in lab.rows("hot") if "loading its libraries" in row["function"]]
    assert 0.35 < loading[0]["self_s"] < 0.65
