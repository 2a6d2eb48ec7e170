"""No file crashes or hangs a command, with or without its seal."""
import pathlib
import random
import shutil
import struct

import h5py
import pytest

from damage import SEAL_BYTES, Contents, sealed, with_wrong_bytes
from harness import ANALYZE, PYTHON, TRUTH, codes

JOB = f"""
import os, subprocess, threading, time
def work(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: sum(range(9999))
with open(os.environ["RUNPROF_MARKS"], "w", buffering=1) as marks:
    marks.write("begin part\\n")
    threading.Thread(target=work, args=[0.1]).start()
    subprocess.run(["{TRUTH}", "leak", "50", "0.5"])
    marks.write("end part\\nvalue cells 12\\n")
work(0.1); time.sleep(2.2)
"""
QUESTIONS = [
    "report FILE", "memory FILE", "idle FILE", "procs FILE", "procs FILE --by thread", "hot FILE",
    "hot FILE --clock wait --by line", "hot FILE --span part --function w*", "spans FILE",
    "files FILE",
    "memory FILE --phase busy", "capacity FILE", "watch FILE", "html FILE", "html FILE --anonymize",
    "html SOUND FILE", "plot FILE", "compare SOUND FILE", "stats FILE", "job FILE", "why FILE",
    *(f"export FILE --as {name} -o out"
      for name in ("folded", "flamegraph", "speedscope", "pprof", "trace", "csv"))]
seals = pytest.mark.parametrize("seal", [bytes, sealed], ids=["unsealed", "sealed anew"])


@pytest.fixture(scope="module")
def sound(shared_lab):
    return pathlib.Path(shared_lab.record(
        "--stacks", "--marks", "-i", "100ms", PYTHON, "-c", JOB,
        env={"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_PROCID": 0, "SLURM_NTASKS": 1}).path)


def check_answers_or_refuses(lab, question, path, sound):
    arguments = [{"FILE": path, "SOUND": sound}.get(word, word) for word in question.split()]
    result = lab.run(ANALYZE, *arguments, status=None)
    assert result.returncode in (0, 2), (question, path, result.stderr)
    assert result.returncode == 0 or result.stderr.count("\n") == 1, result.stderr
    return result


@seals
def test_wrong_bytes(lab, sound, seal):
    chance, whole = random.Random(1), sound.read_bytes()[:-SEAL_BYTES]
    for number in range(40):
        path = lab.write(f"{number}.h5", seal(with_wrong_bytes(whole, chance)))
        for question in ("report FILE", "html FILE", "export FILE --as trace"):
            result = check_answers_or_refuses(lab, question, path, sound)
            assert result.returncode == 0 or str(path) in result.stderr


def with_wrong_heap_entry(whole, index, size):
    """The entry is that of the summary: its number in the heap, and its length."""
    at = whole.index(b'{"id":') - 16
    return whole[:at] + struct.pack("<HHIQ", index, 0, 0, size) + whole[at + 16:]


@seals
def test_other_runs_are_still_listed(lab, sound, seal):
    whole = sound.read_bytes()[:-SEAL_BYTES]
    # Free space of no length makes HDF5 1.10 loop, and a vast entry makes it crash.
    lab.write("store/loops.h5", seal(with_wrong_heap_entry(whole, 0, 0)))
    lab.write("store/crashes.h5", seal(with_wrong_heap_entry(whole, 1, 1 << 40)))
    ids = {lab.record("true").id for _ in range(4)}
    answer = lab.ask("list")
    assert {row["id"] for row in answer["rows"]} == ids and codes(answer) == {"unreadable"}
    assert all(f"{name}.h5: " in str(answer["warnings"]) for name in ("loops", "crashes"))
    message = lab.refusal(ANALYZE, "report", "store/crashes.h5")
    assert "store/crashes.h5: " in message and "damaged" in message


@pytest.mark.parametrize("save", [Contents.save_hdf5, Contents.save_journal])
@pytest.mark.parametrize("spoil", [Contents.with_absurd_cells, Contents.with_absurd_summary])
def test_absurd_values(lab, sound, spoil, save):
    chance, contents, answered = random.Random(2), Contents(sound), 0
    for number in range(6):
        path = save(spoil(contents, chance, 0.2), lab.folder / f"{number}.h5")
        for question in QUESTIONS:
            answered += check_answers_or_refuses(lab, question, path, sound).returncode == 0
    assert answered > len(QUESTIONS)


@pytest.mark.parametrize("tool", ["h5py in place", "h5py", "h5py compressed", "h5repack"])
def test_sound_copies_say_the_same(lab, sound, tool):
    path = lab.folder / "copy.h5"
    if tool == "h5repack":
        lab.run(lab.need("h5repack"), sound, path)
    elif tool == "h5py in place":
        with h5py.File(shutil.copy(sound, path), "r+") as file:
            file.attrs["note"] = "n" * 9000
    else:
        Contents(sound).save_hdf5(path, compression="gzip" if "compressed" in tool else None)
    assert not path.read_bytes().endswith(b"RUNPROF SEAL")
    for command in ("hot", "procs", "memory", "spans"):
        assert lab.rows(command, path) == lab.rows(command, sound) != []
