"""A network file system may refuse a file's bytes no sooner than at close."""
import pytest

from harness import ANALYZE, RUNPROF

FULL_AT_CLOSE = """
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
int close(int descriptor)
{
    char link[64], path[4096] = "";
    sprintf(link, "/proc/self/fd/%d", descriptor);
    int full = readlink(link, path, sizeof path - 1) > 0 && !fnmatch(getenv("FULL"), path, 0);
    int result = syscall(SYS_close, descriptor);
    if (!full)
        return result;
    errno = ENOSPC;
    return -1;
}
"""


@pytest.fixture(scope="module")
def full_at_close(shared_lab):
    library = shared_lab.compile(shared_lab.write("full.c", FULL_AT_CLOSE), "-shared", "-fPIC")
    return lambda glob: {"LD_PRELOAD": library, "FULL": glob}


@pytest.mark.parametrize("arguments", [
    ["html", "-o"], ["export", "--as", "csv", "-o"], ["list", "-o"], ["check", "--junit"]])
def test_answer_in_a_file(lab, full_at_close, arguments):
    lab.record("true")
    lab.analyze("bless", "last")
    message = lab.refusal(ANALYZE, *arguments, "out", env=full_at_close("*/out"))
    assert "cannot write out: No space left" in message


@pytest.mark.parametrize("arguments", [["metrics"], ["--help"], ["hot", "--help"], ["--version"]])
def test_standard_output(lab, full_at_close, arguments):
    for path, env in [(lab.folder / "out", full_at_close("*/out")), ("/dev/full", None)]:
        with open(path, "w") as output:
            result = lab.run(ANALYZE, *arguments, stdout=output, env=env, status=2)
        assert "cannot write the output: No space left" in result.stderr


@pytest.mark.parametrize("option", ["-o", "--json"])
def test_summary_is_warned_of_and_the_status_kept(lab, full_at_close, option):
    result = lab.run(RUNPROF, option, "out", "sh", "-c", "exit 3", env=full_at_close("*/out"),
                     status=3)
    assert "cannot write out: No space left" in result.stderr


def test_blessing_and_index_appear_whole_or_not_at_all(lab, full_at_close):
    lab.record("true")
    assert "No space left" in lab.refusal(ANALYZE, "bless", "last", env=full_at_close("*.tmp"))
    assert [path.suffix for path in lab.store.rglob("*") if path.is_file()] == [".h5"]
    assert len(lab.rows("list")) == 1
