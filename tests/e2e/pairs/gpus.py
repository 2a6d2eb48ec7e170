"""A GPU that waits for the CPU, and one that is never used."""
from fake_gpus import FakeGpus, job
from harness import PYTHON
from pairs import Pair

TRAIN = """
import ctypes, sys, time
cuda, scale = ctypes.CDLL("libcuda.so.1"), float(sys.argv[2])
def prepare_batch():
    while time.process_time() < 0.6 * scale: sum(range(9999))
cuda.fake_use(0, 100, 0)
if sys.argv[1] == "True": prepare_batch()
cuda.fake_use(0, 100, 100)
cuda.fake_launch(ctypes.c_double(0.005))
end = time.monotonic() + 0.3 * scale
while time.monotonic() < end: cuda.cuCtxSynchronize()
"""


def starved(lab, slow, scale):
    return [PYTHON, "-S", lab.write("train.py", TRAIN), slow, scale]


def with_gpu(lab, slow):
    return {"env": FakeGpus(lab).env}


def on_the_cpu(lab, slow, scale):
    return job(f"cpu {0.3 * scale}")


def allotted(lab, slow):
    return {"env": {"SLURM_JOB_ID": 7, "SLURM_GPUS_ON_NODE": 1} if slow else {}}


PAIRS = [Pair("idle-gpu", "starved", r"on the CPU.* in prepare_batch", starved, with_gpu),
         Pair("idle-gpu", "unused", "allotted 1 GPU, and gpu_job", on_the_cpu, allotted)]
