"""Spinning or blocking in CUDA is waiting for the GPU, and no fault of the CPU's code."""
import re

from pytest import approx

from harness import PYTHON, ROOT, by
from test_why import found, seconds, why

JOB = """
import ctypes, sys
cuda, gpu_s = ctypes.CDLL(sys.argv[1]), ctypes.c_double
def step(): cuda.cuCtxSynchronize(gpu_s(0.5))
def fetch(): cuda.cuMemcpyDtoH_v2(gpu_s(0.2))
def block(): cuda.cuEventSynchronize(gpu_s(0.6))
def load(): cuda.cuModuleLoadData(gpu_s(0.3))
load(), step(), fetch(), block()
"""

# As nvcc links it: the runtime is part of the program.
LINKED = """
int cuCtxSynchronize(double);
__attribute__((noinline)) int __cudart945(void) { return cuCtxSynchronize(0.3) + 1; }
__attribute__((noinline)) int cudaDeviceSynchronize(void) { return __cudart945() - 1; }
__attribute__((noinline)) int solve(void) { return 2 * cudaDeviceSynchronize(); }
int main(void) { return solve() != 0; }
"""


def driver(lab):
    library = lab.write("usr/lib64/libcuda.so.1", "")
    lab.run(lab.need("cc"), "-D_GNU_SOURCE", "-O2", "-pthread", "-shared", "-fPIC", "-s",
            f"-I{ROOT}", "-o", library, ROOT / "tests/support/cuda_calls.c")
    return library


def test_waits_for_the_gpu_are_not_computing(lab):
    run = lab.record("--stacks", PYTHON, "-S", lab.write("job.py", JOB), driver(lab))
    answer = why(lab, run.path, "--top", 0)
    rows = answer["rows"]
    # On a crowded machine, the time in which it queued in order to spin is the GPU's too.
    assert seconds(rows, "gpu", r"step \(job.py:4\), in cuCtxSynchronize") > 0.35
    assert seconds(rows, "gpu", "fetch .* in cuMemcpyDtoH_v2") > 0.1
    assert seconds(rows, "gpu", "block .* in cuEventSynchronize") > 0.4
    assert seconds(rows, "computing", "load") == approx(0.3, abs=0.12)
    assert seconds(rows, "computing", "step|fetch") + seconds(rows, "polling") == 0
    assert "busy-waiting" not in found(answer)
    assert not re.search("step|fetch|block", found(answer).get("hot-spot", ""))

    assert run.summary["stacks"]["gpu_spin_s"] == approx(0.7, abs=0.1)
    assert run.summary["hot_own"][0]["function"] == "load"
    assert "of it only waiting for the GPU" in " ".join(run.stderr.split())
    hot = lab.ask("hot", run.path)
    assert (hot["gpu_spin_s"], hot["polling"]) == (approx(0.7, abs=0.1), None)
    reasons = by("reason", lab.ask("hot", run.path, "--clock", "wait")["reasons"])
    assert reasons["GPU"]["seconds"] > 0.4


def test_a_runtime_that_is_linked_in_is_not_own_code(lab):
    program = lab.compile(lab.write("model.c", LINKED), "-Wl,--no-as-needed", driver(lab))
    answer = why(lab, lab.record("--stacks", program).path)
    assert seconds(answer["rows"], "gpu", r"solve \(model.c:5\), in cudaDeviceSynchronize") > 0.2
    assert not {"hot-spot", "busy-waiting"} & set(found(answer))
