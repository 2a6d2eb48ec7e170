"""A machine with stand-in GPUs. tests/support/gpu/job.c lists a job's steps, and nvml.c the quirks.

    gpus = FakeGpus(lab, count=2)
    gpus.stranger("use 1 2000 30")
    run = gpus.record("use 0 1000 80 readings 3", "--stacks")
"""
import struct

import pytest

from harness import BUILD, read_until

FOLDER = BUILD / "workloads/gpu"
JOB = FOLDER / "gpu_job"
FIRST_INSTANCE = 100


def uuid(device):
    return f"{'MIG' if device >= FIRST_INSTANCE else 'GPU'}-{device:08}-feed-feed-feed-0123456789ab"


def job(steps):
    return [JOB, *steps.split()]


class FakeGpus:
    def __init__(self, lab, count=1, quirks="", driver="new"):
        if not (FOLDER / "new/libnvidia-ml.so.1").exists():
            pytest.skip("no NVML header: run tests/support/nvml.sh build/nvml, and build again")
        self.lab, self.state = lab, lab.write(f"gpus-{len(lab.started)}", bytes(20))
        self.env = {"LD_LIBRARY_PATH": f"{FOLDER}:{FOLDER / driver}", "FAKE_GPUS": count,
                    "FAKE_GPU_STATE": self.state, "FAKE_GPU_QUIRKS": quirks}

    def stranger(self, steps):
        """Starts a process outside any job, which stays as those steps leave it."""
        process = self.lab.start(*job(f"{steps} ready sleep 120"), env=self.env)
        read_until(process.stdout.fileno(), "ready")
        return process

    def record(self, steps, *options, env=None, **more):
        return self.lab.record(*options, *job(steps), env={**self.env, **(env or {})}, **more)

    def nvml(self):
        """How often NVML was read and started, and the pid that last started it."""
        numbers = struct.unpack_from("8x3i", self.state.read_bytes())
        return dict(zip(("readings", "starts", "pid"), numbers))
