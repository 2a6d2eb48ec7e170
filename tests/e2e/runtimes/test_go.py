"""The waits of stripped Go programs."""
import pytest

from installed import PROGRAMS, installed
from stacks import INLINED, MARKER, SLEEP, samples

SOURCE = PROGRAMS / "waits.go"


def build(lab, shared_lab, version, *flags):
    go = installed("go", "go") if version == "conda" else lab.need("go")
    lab.run(go, "build", "-ldflags=-s -w", *flags, "-o", "waits", SOURCE,
            env={"CGO_ENABLED": 0, "GOTOOLCHAIN": "local", "GOCACHE": shared_lab.folder / "go"})
    return lab.folder / "waits"


def line_of(remark):
    lines = SOURCE.read_text().split("\n")
    return 1 + [line.endswith(f"// {remark}") for line in lines].index(True)


@pytest.mark.parametrize("version", ["system", "conda"])
def test_waits(lab, shared_lab, version):
    run = lab.record("--stacks", build(lab, shared_lab, version), status=3)
    assert run.stdout == "done\n" and run.warnings <= {"stacks-missing"}
    naps = [sample for sample in samples(run.path) if sample.activity == SLEEP
            and any(frame.function == "main.nap" for frame in sample.frames)]
    assert not any(frame.kind == MARKER for sample in naps for frame in sample.frames)
    seconds = {name: sum(sample.seconds for sample in naps if sample.frames[3].function == name)
               for name in ["main.(*reader).sixty", "main.thirty", "main.ten"]}
    assert [100 * s / sum(seconds.values()) for s in seconds.values()] == pytest.approx(
        [60, 30, 10], abs=5)

    frames = max(naps, key=lambda sample: sample.frames[3].function.endswith("sixty")).frames
    assert [frame.function for frame in frames[:3]] == [
        "runtime.goexit", "runtime.main", "main.main"]
    assert [(frame.file, frame.line) for frame in frames[3:5]] == [
        (str(SOURCE), line_of("sixty")), (str(SOURCE), line_of("nap"))]
    assert frames[4].kind == INLINED
    own = {row["function"] for row in lab.rows("hot", "--clock", "wait", "--own")}
    assert own - {"[not under your code]"} == {"main.main", "main.nap", *seconds}


def test_an_unknown_version_is_not_guessed_at(lab, shared_lab):
    program = build(lab, shared_lab, "system")
    image = program.read_bytes()
    minor = image.index(b"go1.", image.index(b"\xff Go buildinf:")) + len("go1.")
    program.write_bytes(image[:minor] + b"99" + image[minor + 2:])
    run = lab.record("--stacks", program, status=3)
    warning, = [entry for entry in run.summary["warnings"] if entry["code"] == "go-unsupported"]
    assert "Go 1.99" in warning["message"]
    assert "main." not in lab.analyze("hot", "--clock", "wait", "--all-threads", "--top", "0")
