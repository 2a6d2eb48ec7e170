"""Reads a recording's stack samples with h5py alone, and finds the interpreters to try."""
import collections
import os
import pathlib

import h5py

from harness import PYTHON, ROOT

Frame = collections.namedtuple("Frame", "function module file line kind")
Sample = collections.namedtuple("Sample", "frames seconds activity flags")
NATIVE, INLINED, PYTHON_FRAME, INTERPRETER, MARKER, R_FRAME = range(6)
CPU, UNCOVERED, RUN_QUEUE, FILE, PIPE, LOCK, SLEEP = range(7)

INSTALLED = {path.parents[1].name: path for path in sorted(
    pathlib.Path(os.environ.get("RUNPROF_PYTHONS", "/nonexistent")).glob("*/bin/python"))}
PYTHONS = {"system": PYTHON, **INSTALLED}


def samples(path):
    """Each sample's frames are outermost first."""
    with h5py.File(path) as file:
        def columns(group, *names):
            sets = (file[group][name] for name in names)
            return zip(*((data.asstr() if data.dtype == object else data)[:] for data in sets))

        frames = [Frame(*row) for row in columns("frames", *Frame._fields)]
        for frame, replaced in zip(list(frames), file["frames"]["replaces"][:]):
            if replaced >= 0:
                frames[replaced] = frame
        stacks = []
        for parent, frame in columns("stacks", "parent", "frame"):
            stacks.append((stacks[parent] if parent >= 0 else ()) + (frames[frame],))
        return [Sample(stacks[stack], *rest)
                for stack, *rest in columns("stack_samples", "stack", *Sample._fields[1:])]


def faulty(lab, place, fault):
    """The environment in which tests/support/faulty_libraries.c makes the unwinder fail."""
    library = lab.compile(ROOT / "tests/support/faulty_libraries.c", "-O0", "-shared", "-fPIC")
    return {"LD_PRELOAD": library, "FAULT_IN": place, "FAULT": fault}


def is_marked(sample):
    return any(frame.kind == MARKER for frame in sample.frames)


def prefixes(chains):
    return {tuple(chain[:length]) for chain in chains for length in range(len(chain) + 1)}


def judge_native(run):
    """Counts the samples of tests/workloads/chains.c by kind and verdict."""
    def ours(names):
        return tuple(name for name in names if name.startswith(("step_", "chain_end", "main")))

    true = prefixes(ours(line.split()) for line in run.stdout.splitlines())
    verdicts = collections.Counter()
    for sample in samples(run.path):
        names = ours(frame.function for frame in sample.frames if frame.kind == NATIVE)
        if names:
            verdict = "marked" if is_marked(sample) else "right" if names in true else "wrong"
            verdicts["running" if sample.activity == CPU else "blocked", verdict] += 1
    return verdicts


def judge_python(run):
    """The same for tests/workloads/chains.py. Only the innermost frame's line can be any."""
    chains = [[tuple(frame) for frame in chain] for chain in run.truth]
    true = {(prefix[:-1], prefix[-1][0]) for prefix in prefixes(chains) if prefix}
    verdicts = collections.Counter()
    for sample in samples(run.path):
        ours = [(frame.function, frame.line) for frame in sample.frames
                if frame.module == "chains.py"]
        if len(ours) > 2 and ours[2][0] == "plain":
            right = (tuple(ours[:-1]), ours[-1][0]) in true
            verdict = "marked" if is_marked(sample) else "right" if right else "wrong"
            verdicts["running" if sample.activity == CPU else "blocked", verdict] += 1
    return verdicts
