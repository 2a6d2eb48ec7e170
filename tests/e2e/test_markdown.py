"""The report for a bug, as GitHub's own parser reads it; anonymous roles; spans in a trace."""
import collections
import html.parser
import json
import os
import platform
import re

import pytest

from harness import HOST, HOSTILE, PYTHON, ROOT, RUNPROF, TIMEOUT_S, TRUTH, hostile_run, shim
from made_up import rewritten

SITE = "env/lib/python{}.{}/site-packages".format(*platform.python_version_tuple())
MODEL = """import time
def main():
    open("starts", "a").write("x")
    while time.process_time() < 0.4: sum(range(9999)) and "<b>`*x*`|"
    time.sleep(0.4)
if __name__ == "__main__": main()
"""
BRIEF = "import time\ndef main(): time.sleep(0.3)\nif __name__ == '__main__': main()\n"


class Rendered(html.parser.HTMLParser):
    """The texts of each kind of element. `prose` is all that is not code."""

    def __init__(self, lab, markdown):
        super().__init__()
        self.markdown, self.prose = markdown, ""
        self.texts, self.open = collections.defaultdict(list), []
        self.feed(lab.run(lab.need("cmark-gfm"), "--unsafe", "-e", "table", "-e", "autolink",
                          "-e", "strikethrough", input=markdown).stdout)

    def handle_starttag(self, tag, attributes):
        self.open.append(tag)
        self.texts[tag].append("")

    def handle_endtag(self, tag):
        self.open.pop()

    def handle_data(self, data):
        self.prose += "" if "code" in self.open else data
        for tag in self.open:
            self.texts[tag][-1] += data

    def fields(self, label):
        start = f"{label}: "
        return [item[len(start):] for item in self.texts["li"] if item.startswith(start)]


def report(lab, *arguments):
    return Rendered(lab, lab.analyze("report", "--format", "markdown", *arguments))


def rank_of(job, rank, ranks):
    return {"SLURM_JOB_ID": job, "SLURM_STEP_ID": 0, "SLURM_PROCID": rank, "SLURM_NTASKS": ranks,
            "SLURM_STEP_NUM_TASKS": ranks, "SLURMD_NODENAME": f"secret{rank}"}


def install(lab, version, code=BRIEF, folder=SITE):
    """As pip does, in a virtual environment."""
    if not (lab.folder / "env").exists():
        lab.run(PYTHON, "-m", "venv", "--without-pip", "env")
    lab.write(f"{folder}/ocean/cli.py", code)
    record = f"{SITE}/ocean_model-{version}.dist-info"
    lab.write(f"{record}/METADATA", f"Name: ocean-model\nVersion: {version}\n")
    lab.write(f"{record}/RECORD", "../../../bin/tides,,\nocean/cli.py,,\n")
    lab.write(f"{SITE}/ocean_extras-9.dist-info/METADATA", "Name: ocean-extras\nVersion: 9\n")
    return lab.write("env/bin/tides", f"#!{lab.folder}/env/bin/python\n"
                     "from ocean.cli import main\nmain()\n", 0o755)


@pytest.fixture(scope="module")
def tides(shared_lab):
    """A run of version 1.2, which has been upgraded since."""
    program = install(shared_lab, "1.2", MODEL)
    run = shared_lab.record("--stacks", program, "--in", "secret file.nc")
    shared_lab.write(f"{SITE}/ocean_model-1.2.dist-info/METADATA", "Name: x\nVersion: 2.0\n")
    return run


def test_what_a_maintainer_asks_first(shared_lab, tides):
    page, program = report(shared_lab), shared_lab.folder / "env/bin/tides"
    assert page.texts["pre"][0] == f"{program} --in 'secret file.nc'\n"
    assert page.fields("Program") == [f"tides, of ocean-model 1.2 (dist-info), at {program}"]
    assert page.fields("Python")[0].startswith(platform.python_version())
    assert (shared_lab.folder / "starts").read_text() == "x"
    assert os.uname().release in page.fields("System")[0]
    assert tides.summary["cpu_model"] in page.fields("Machine")[0]
    mounted = shared_lab.run("findmnt", "-no", "FSTYPE", "-T", ".").stdout.split()[-1]
    assert page.fields("File system")[0].startswith(f"{mounted} for the working directory")
    assert {"computing", "sleep"} <= set(page.texts["td"])
    findings = shared_lab.ask("report")["findings"]
    assert findings and all(page.fields(finding["code"]) for finding in findings)
    running, waiting = page.texts["pre"][-2:]
    assert "main (ocean/cli.py:4)" in running and MODEL.splitlines()[3].strip() in running
    assert "main (ocean/cli.py:5)" in waiting and "| time.sleep(0.4)" in waiting
    assert "runprof-analyze" not in page.markdown
    assert "ocean-model 1.2" in shared_lab.analyze("html")


def test_anonymize_drops_source_and_places(shared_lab, tides):
    private = re.compile(rf"secret|range\(|sleep\(|{shared_lab.folder.name}|{HOST}")
    assert len(set(private.findall(report(shared_lab).markdown))) == 5
    for style in ("markdown", "text", "json"):
        text = shared_lab.analyze("report", "--anonymize", "--format", style)
        assert not private.search(text) and "ocean/cli.py" in text, style
    page = report(shared_lab, "--anonymize")
    assert page.texts["pre"][0] == "tides (arguments left out)\n"
    assert page.fields("Program") == ["tides, of ocean-model 1.2 (dist-info)"]


def test_a_version_in_doubt_is_unknown(lab):
    def program(*command, **variables):
        lab.record(*command, env=variables)
        return report(lab).fields("Program")[0].partition(", at ")[0]

    script, python = install(lab, "1.2"), lab.folder / "env/bin/python"
    assert program(python, "-u", "-X", "utf8", "-m", "ocean.cli") == (
        "ocean.cli, of ocean-model 1.2 (dist-info)")
    lab.write("checkout/ocean/cli.py", BRIEF)
    assert program(script, PYTHONPATH="checkout") == "tides, version unknown"
    assert "1.2" in program(python, "-E", script, PYTHONPATH="checkout")
    (lab.folder / SITE / "ocean/cli.py").unlink()
    lab.write(f"{SITE}/ocean.pth", f"{lab.folder}/checkout\n")
    lab.write(f"{SITE}/ocean_model-1.2.dist-info/direct_url.json", '{"editable": true}')
    assert program(script) == "tides, of ocean-model 1.2 (editable install)"
    install(lab, "1.3")
    assert program(script) == "tides, version unknown"


def test_versions_of_compiled_programs(lab):
    source = lab.write("solver.c", "#include <time.h>\n"
                       "int main(void) { while (clock() < CLOCKS_PER_SEC / 4); }")
    program = lab.folder / "conda/bin/solver"
    lab.write("conda/bin/solver", lab.compile(source, "-Wl,--build-id=0xabcdef12").read_bytes(),
              0o755)
    lab.record("sh", "-c", f"{program}; true")
    unknown = f"solver, version unknown (build id abcdef12), at {program}"
    page = report(lab)
    assert page.fields("Program")[0] == unknown and page.fields("Python") == ["none was seen"]
    lab.write("conda/conda-meta/fast-solver-3.1-h0_1.json", '{"files": ["bin/solver"]}')
    lab.write("conda/conda-meta/other-1-0.json", '{"files": ["bin/solver2"]}')
    assert report(lab).fields("Program")[0].startswith("solver, of fast-solver 3.1 (conda-meta)")
    os.utime(program, (0, 0))
    assert report(lab).fields("Program")[0] == unknown


def test_version_from_a_note_in_the_program(lab):
    note = json.dumps({"name": "fv3", "version": "7.1"}).replace('"', '\\"')
    source = lab.write("model.c", r"""#include <unistd.h>
__attribute__((section(".note.package"), aligned(4), used))
static const struct { unsigned sizes[2], type; char owner[4], text[64]; } note =
    {{4, 64}, 0xcafe1a7e, "FDO", "%s"};
int main(void) { usleep(400000); }""" % note)
    lab.record(lab.compile(source))
    assert report(lab).fields("Program")[0].startswith("model, of fv3 7.1 (ELF note)")


def test_version_from_dpkg(lab):
    version = lab.run(lab.need("dpkg-query"), "-Wf", "${Version}", "coreutils").stdout
    lab.record("/bin/sleep", 0.4)
    assert report(lab).fields("Program")[0].startswith(f"sleep, of coreutils {version} (dpkg)")


def test_reading_versions_neither_holds_up_nor_robs_the_job(lab):
    script = install(lab, "1.2")
    lab.record(script, env=shim(stuck="*/METADATA"))
    assert report(lab).fields("Program") == ["version unknown"]
    os.mkfifo(lab.folder / "env/bin/piped")
    run = lab.record("sh", "-c", "(sleep 0.3; echo 'print(42)') > env/bin/piped & "
                     "exec env/bin/python env/bin/piped")
    assert run.stdout == "42\n"


def test_file_system_of_the_files_used(lab):
    kind = lab.run("findmnt", "-no", "FSTYPE", "-T", "/dev/shm").stdout.split()[-1]
    lab.record("--stacks", PYTHON, "-c", "import tempfile\n"
               "tempfile.TemporaryFile(dir='/dev/shm').write(bytes(20 << 20))")
    assert f"written: 20 MiB on {kind}" in report(lab).fields("File system")[0]


def test_users_text_stays_text(lab):
    ours = {"h3", "h4", "p", "ul", "ol", "li", "strong", "pre", "code", "blockquote",
            "table", "thead", "tbody", "tr", "th", "td"}
    hostile_run(lab)
    page = report(lab)
    assert set(page.texts) <= ours and any(HOSTILE[:50] in cell for cell in page.texts["td"])
    tag = "@octocat #12 www.example.org https://example.org/a_b :smile: `x` *y* ~~z~~ [a](b) $c$ |"
    lab.record("-t", f"note={tag}", "sh", "-c", "exit\n```\n# it's <b>", "x" * 70000)
    page = report(lab)
    assert set(page.texts) <= ours and page.fields("Tags") == [f"note={tag}"]
    assert not re.search("@octo|#12|example|smile", page.prose)
    assert page.texts["pre"][0].startswith("sh -c 'exit\n```\n# it'\\''s <b>' xxx")
    assert len(page.markdown) < 65536 and "more bytes" in page.texts["pre"][0]


def test_warnings_need_no_store(lab):
    made = rewritten(lab, {}, warnings=[
        {"code": "recording-failed", "message": "full; `runprof-analyze recover` finishes it"},
        {"code": "recording-moved", "message": "it is in /tmp/runprof-7"},
        {"code": "swapped", "message": "some was swapped"}])
    page = report(lab, made)
    assert len(page.texts["blockquote"]) == 2 and "some was swapped" in page.prose
    assert "runprof-" not in page.markdown


@pytest.mark.parametrize("path", sorted((ROOT / "tests/format1").glob("*.h5*")),
                         ids=["file", "journal"])
def test_format_1_has_unknowns(lab, path):
    page = report(lab, path)
    assert page.fields("Program") == page.fields("Python") == ["version unknown"]
    assert page.fields("File system") == ["unknown"] and "sleep" in page.texts["td"]


def test_imported_run_has_no_budget(lab):
    lab.analyze("import", lab.write("old.csv", "name,wall_s\nold,3\n"))
    page = report(lab, "old")
    assert "imported" in page.prose and "td" not in page.texts


def test_job_without_stacks(lab):
    for rank, seconds in enumerate((0.01, 0.6)):
        lab.run(RUNPROF, TRUTH, "split", seconds, 0, env=rank_of(7, rank, 3))
    page = report(lab, "job=7")
    assert page.fields("Slowest")[0].startswith("rank 1 ") and "split 0.6" in page.texts["pre"][0]
    assert "1 missing (rank 2)" in page.fields("Ranks")[0] and "computing" in page.texts["td"]
    assert "No call stacks" in page.prose and "runprof-analyze" not in page.markdown
    assert "secret" in page.markdown
    assert "secret" not in report(lab, "job=7", "--anonymize").markdown


def test_each_role_stays_one_role(lab):
    lab.write("tool", "#!/bin/sh\nsleep 0.2; true\n", 0o755)
    lab.record("--stacks", "sh", "-c", "./tool alpha & ./tool beta & ./tool beta; wait")

    def counts(*options):
        table = lab.analyze("export", "--as", "csv", "--table", "processes", *options).splitlines()
        column = table[0].split(",").index("role")
        return collections.Counter(line.split(",")[column] for line in table[1:])

    assert sorted(counts().values()) == sorted(counts("--anonymize").values())
    leaders = [row["role"] for row in lab.ask("report", "--anonymize")["roles"]]
    assert sorted(leaders) == sorted(counts("--anonymize")) == [
        "sh -c", "sleep", "tool (role 1)", "tool (role 2)"]


def test_overlapping_spans_are_not_nested(lab):
    spans = [(4, 2), (10, 10), (12, 7), (13, 3), (20, 5)]
    made = rewritten(lab, {"labels": ["name", ("request",), ("other",)], "spans": [
        "time duration_s label", *((end, length, 0) for end, length in spans), (3, 1, 1)]})
    events = json.loads(lab.analyze("export", made, "--as", "trace"))["traceEvents"]
    names = {event["tid"]: event["args"]["name"] for event in events
             if event["name"] == "thread_name" and event["pid"] == 0}
    tracks = collections.defaultdict(list)
    for event in events:
        if event["name"] in ("request", "other"):
            tracks[names[event["tid"]]].append((event["ts"] / 1e6, event["dur"] / 1e6))
    assert tracks == {"request": [(0, 10), (10, 3), (15, 5)], "request (2)": [(2, 2), (5, 7)],
                      "other": [(2, 1)]}


PRIVATE_JOB = """import os, socket, sys, threading, time
def serve(): server.accept()[0].recv(1)
server = socket.create_server(("127.0.0.1", 0))
threading.Thread(target=serve, name="reader of /secret/x").start()
client = socket.create_connection(server.getsockname())
held = b"secret in source" * 2_000_000
with open("secret.nc", "wb") as file: file.write(held); os.fsync(file.fileno())
while time.process_time() < float(sys.argv[2]): sum(range(9999)) and "secret in source"
time.sleep(0.3) and "secret in source"
client.send(b"x"); print("[PERF] read /secret/in: 5 ms")
"""


def test_no_page_or_report_leaks(lab):
    script = lab.write("secret project/job.py", PRIVATE_JOB)
    for job, seconds in ((1, 0.15), (2, 0.3)):
        ranks = [lab.start(RUNPROF, "--heap", "--marks", "-t", "input=/secret/a.nc", PYTHON, script,
                           "secretcommand", seconds, cwd=script.parent, env=rank_of(job, rank, 2))
                 for rank in range(2)]
        assert [process.wait(TIMEOUT_S) for process in ranks] == [0, 0]
    private = re.compile(rf"secret|127\.0\.0\.1|{lab.folder.name}|{HOST}")
    for question in (["html", "job=2,rank=1"], ["html", "job=2"], ["html", "job=1", "job=2"],
                     ["html", "job=1,rank=0", "job=2,rank=0"], ["html", "name=*"],
                     ["report", "job=2", "--format", "markdown"]):
        assert private.search(lab.analyze(*question)), question
        text = lab.analyze(*question, "--anonymize")
        assert [text[max(0, found.start() - 80):found.end() + 20]
                for found in private.finditer(text)] == [], question
