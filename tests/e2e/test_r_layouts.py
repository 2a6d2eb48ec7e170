"""An R that cannot be read gives native frames and one warning."""
import pytest

# It exports what R does. Its outermost context holds what no known R's does.
OTHER_R = """
#include <time.h>
static long nil[8], base[8], root[128];
void *R_NilValue = nil, *R_BaseEnv = base, *R_GlobalContext = root;
void *R_GlobalEnv, *R_BaseNamespace, *R_InBCInterpreter, *R_Srcref;
int R_running_as_main_program = 1, R_interrupts_pending;
void ADDED(void) {}
__attribute__((noinline)) void Rf_eval(void)
{
    while (clock() < CLOCKS_PER_SEC / 4)
        for (volatile int i = 0; i < 100000; i++) {}
}
int main(void) { Rf_eval(); return nanosleep(&(struct timespec){0, 100000000}, 0); }
"""


@pytest.mark.parametrize("flags, cause", [
    (["-DADDED=Rf_install"], "is older than 3.5"),
    (["-DADDED=Rf_allocLang", "-DR_Srcref=renamed"], "does not export what runprof reads"),
    (["-DADDED=Rf_allocLang"], "keeps its calls in a form that runprof does not know"),
])
def test_unknown_r(lab, flags, cause):
    run = lab.record("--stacks", lab.compile(lab.write("R.c", OTHER_R), "-rdynamic", *flags))
    warning, = [entry for entry in run.summary["warnings"] if entry["code"] == "r-unsupported"]
    assert cause in warning["message"]
    rows = lab.rows("hot", "--clock", "wall")
    assert "r" not in {row["language"] for row in rows}
    assert "Rf_eval" in {row["function"] for row in rows}
