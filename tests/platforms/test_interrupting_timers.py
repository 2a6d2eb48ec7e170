"""Linux 5.10 on arm64 sends a CPU timer's signal from the tick, and so needs the shield."""
import json

import pytest

from guest import AS_USER
from stacks import CPU, samples

WORK_S = 0.001
AGENT = "/run/build/lib/runprof/librunprof-agent"


@pytest.fixture(scope="module")
def guest(boot):
    return boot("arm64", "5.10")


@pytest.fixture
def unshielded(guest):
    """The plain agent takes the shielded one's place."""
    guest.run(f"mount --bind {AGENT}.so {AGENT}-shielded.so")
    yield guest
    guest.run(f"umount {AGENT}-shielded.so")


def test_the_self_test_finds_a_shield_that_fails(unshielded):
    run = unshielded.record("--stacks", "true", before="export TMPDIR=/dev/shm")
    assert "agent-off" in run.warnings and "failed its test" in " ".join(run.stderr.split())


@pytest.mark.parametrize("cpu_s, least_samples",
                         [(2, 200), pytest.param(13, 5000, marks=pytest.mark.long)])
def test_no_call_is_interrupted(guest, cpu_s, least_samples):
    """A guest on a crowded machine loses ticks, and then needs more runs."""
    running = 0
    while running < least_samples:
        run = guest.record("--stacks=250", "shield", "calls", cpu_s, WORK_S)
        taken = sum(sample.activity == CPU for sample in samples(run.path))
        assert taken > 10 * cpu_s and "agent-off" not in run.warnings
        assert {name: count for name, count in run.truth.items() if count} == {}
        running += taken
    print(running, "running samples")


def test_without_the_shield_calls_are_interrupted(unshielded):
    result = unshielded.run(f"for try in $(seq 20); do {AS_USER} runprof -q --stacks=250 "
                            "--running-stacks=on truth eintr 1.5 || exit; done", status=1)
    print(result.stdout)
    assert json.loads(result.stdout.splitlines()[-1])["eintr"] > 0
