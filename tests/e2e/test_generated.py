"""Perf maps, jitdumps and GDB's list, as tests/workloads/generator.py writes them."""
import collections
import os
import pathlib
import platform

import pytest

from harness import PYTHON, ROOT
from stacks import CPU, samples

GENERATOR = ROOT / "tests/workloads/generator.py"
UNNAMED = "[generated code]"

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it writes x86-64 code")


def record(lab, *arguments, inside=()):
    run = lab.record("--stacks", *inside, PYTHON, GENERATOR, *arguments)
    if not inside:
        pathlib.Path(run.stdout.strip()).unlink(missing_ok=True)
    return run


def leaves(run):
    """The generated frames of each running stack, by the Python function that ran them."""
    found = collections.defaultdict(list)
    for sample in samples(run.path):
        names = [frame.function for frame in sample.frames]
        ours = [frame for frame in sample.frames if "[generated" in frame.module + frame.function]
        if sample.activity == CPU and ours:
            part = "first" if "first" in names else "second"
            found[part].append((ours, "[unwinding failed]" not in names and "ffi_call" in names))
    return found


def names(run, part):
    return {frame.function for frames, _ in leaves(run)[part] for frame in frames} - {"outer"}


def assert_named(run, **wanted):
    """A sample that was taken just as its code was replaced may have no name, but no wrong one."""
    for part, name in wanted.items():
        assert names(run, part) - {UNNAMED} == {name}
        assert all(frames[0].function == "outer" and is_whole
                   for frames, is_whole in leaves(run)[part]
                   if frames[-1].function == name and frames[0].function != UNNAMED)
        assert any([frame.function for frame in frames] == ["outer", name]
                   for frames, _ in leaves(run)[part])
    assert "code-table" not in run.warnings


def complaint(run):
    message, = [warning["message"] for warning in run.summary["warnings"]
                if warning["code"] == "code-table"]
    return message


def test_a_map_is_read_as_it_grows_and_its_paths_can_be_left_out(lab):
    assert_named(record(lab, "growing"), first="one of /home/someone/model.x", second="two")
    shared = lab.analyze("export", "--as", "folded", "--anonymize")
    assert "one of model.x" in shared and "someone" not in shared


@pytest.mark.parametrize("case", ["reused", "rewritten"])
def test_an_address_that_is_used_again_gets_its_new_name(lab, case):
    assert_named(record(lab, case), first="one", second="two")


def test_a_containers_map_has_its_own_pid_and_folder(lab):
    sandbox = [lab.need("bwrap"), "--unshare-user", "--unshare-pid", "--dev-bind", "/", "/",
               "--tmpfs", "/tmp", "--bind", ROOT, ROOT, "--bind", lab.folder, lab.folder]
    if lab.start(*sandbox, "true").wait():
        pytest.skip("user namespaces are not allowed here")
    run = record(lab, "reused", inside=sandbox)
    assert run.stdout == "/tmp/perf-2.map\n"
    assert_named(run, first="one", second="two")


def test_what_an_earlier_process_left_is_not_believed(lab):
    run = record(lab, "stale")
    assert names(run, "first") == names(run, "second") == {UNNAMED}


def test_a_link_is_not_followed(lab):
    assert names(record(lab, "linked"), "first") == {UNNAMED}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_map_is_refused(lab):
    run = record(lab, "foreign")
    assert names(run, "first") == {UNNAMED} and "another user" in complaint(run)


def test_damaged_lines_are_passed_over(lab):
    run = record(lab, "damaged")
    assert names(run, "first") == {"one"} and "not START SIZE NAME" in complaint(run)


@pytest.mark.parametrize("case, words", [("huge", "over the limit of 1024 MiB"),
                                         ("huge_dump", "32 MiB a record"),
                                         ("damaged_dump", "is damaged at byte")])
def test_a_table_that_cannot_be_read_to_its_end_names_nothing(lab, case, words):
    run = record(lab, case)
    assert names(run, "first") == {UNNAMED} and words in complaint(run)


def test_frame_pointers_lead_through_code_with_no_name(lab):
    stacks = leaves(record(lab, "unnamed"))["first"]
    assert all(is_whole for _, is_whole in stacks)
    assert max(len(frames) for frames, _ in stacks) == 2


def test_a_dump_gives_lines_and_unwinding_rules(lab):
    run = record(lab, "dumped")
    assert_named(run, first="one", second="two")
    places = collections.Counter(frames[-1][2:4] for frames, _ in leaves(run)["first"])
    assert places.most_common(1)[0][0] == ("/src/model.x", 4)


def test_a_name_moves_with_its_code(lab):
    run = record(lab, "moved")
    assert_named(run, first="one")
    assert names(run, "second") == {UNNAMED}


@pytest.fixture
def compiler(lab):
    source = lab.write("libjit.c", "unsigned long __jit_debug_descriptor[3] = {1};\n")
    return lab.compile(source, "-shared", "-fPIC")


def test_an_object_that_is_replaced_in_gdbs_list_is_noticed(lab, compiler):
    assert_named(record(lab, "listed", compiler), first="one", second="two")


def test_a_list_that_goes_round_is_given_up(lab, compiler):
    run = record(lab, "circular", compiler)
    assert names(run, "second") == {UNNAMED} and "is damaged" in complaint(run)


def test_numba_without_its_list_is_explained(lab):
    library = lab.compile(lab.write("libllvmlite.c", "int unrelated;\n"), "-shared", "-fPIC")
    assert "has been stripped" in complaint(record(lab, "stripped", library))
