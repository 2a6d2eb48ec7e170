"""Trees with a known answer, on older kernels."""
import pytest
from pytest import approx

from harness import MIB


@pytest.fixture(scope="module", params=["5.10", pytest.param("6.1", marks=pytest.mark.long)])
def guest(request, boot):
    return boot("amd64", request.param)


@pytest.mark.parametrize("workload", ["hold 200 2", "cow 100 4 20 3", "shm 100 4 3", "spike 200 1"])
def test_peak(guest, workload):
    run = guest.record("truth", *workload.split())
    assert run.metrics["peak_memory_bytes"] / MIB == approx(run.truth["peak_mib"], rel=0.03)
