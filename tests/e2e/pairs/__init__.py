"""For each finding, a slow program and the same program fixed. Each module here lists its PAIRS;
test_findings.py checks the diagnosis, and the benchmark compares what is at stake with the saving.
"""
import collections
import importlib
import pkgutil

# `place` is a pattern that the message must hold. `program(lab, slow, scale)` returns the command,
# which takes about `scale` seconds when it is slow. `launch(lab, slow)` may return options for
# Lab.record, such as a prefix or an environment.
Pair = collections.namedtuple("Pair", "code name place program launch", defaults=[None])


def all_pairs():
    return [pair for module in pkgutil.iter_modules(__path__)
            for pair in importlib.import_module(f"{__name__}.{module.name}").PAIRS]


def record(lab, pair, slow, scale=1):
    """The run, and its findings."""
    options = pair.launch(lab, slow) if pair.launch else {}
    run = lab.record("--stacks", *pair.program(lab, slow, scale), **options)
    return run, lab.ask("report", run.path)["findings"]
