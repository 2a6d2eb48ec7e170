"""What the agent of --heap sends, read straight from the ring and replayed."""
import collections
import json
import time

import pytest

from harness import AGENT, BUILD, MIB, RUNPROF, SANITIZED, SHIELDED_AGENT, WORKLOADS, by

LISTENER, BLOCKS = BUILD / "support/heap_listener", WORKLOADS / "blocks"
HEAP_AGENT = AGENT.with_name("librunprof-agent-heap.so")
MALLOC = 1
Block = collections.namedtuple("Block", "origin address length bytes has_stack site")


def without(blocks, end):
    if end.origin == MALLOC:
        return [b for b in blocks if (b.origin, b.address) != (MALLOC, end.address)]
    left = []
    for block in blocks:
        low, high = block.address, block.address + block.length
        pieces = [(low, high)] if block.origin == MALLOC else [
            (low, min(high, end.address)), (max(low, end.address + end.length), high)]
        left += [block._replace(address=a, length=b - a) for a, b in pieces if b > a]
    return left


class Heard:
    def __init__(self, lab, *command, **env):
        started = time.monotonic()
        result = lab.run(LISTENER, *command, env=env)
        self.wall_s = time.monotonic() - started
        self.records = [json.loads(line) for line in result.stdout.splitlines()]
        self.truth = sorted((int(address), int(length)) for _, address, length in
                            map(str.split, result.stderr.splitlines()))
        self.begun, self.ended = ([Block(*fields) for kind, _, *fields in self.records
                                   if kind == wanted] for wanted in ("begin", "end"))
        self.gaps = [record[2] for record in self.records if record[0] == "gap"]
        self.lost = self.records[-1][2]

    def held(self):
        """The blocks of each program at its end, in the order of their starts."""
        programs = {}
        for kind, token, *fields in self.records:
            if kind == "hello":
                programs[token] = list(programs.get(fields[0], []))
            elif kind == "begin":
                programs[token].append(Block(*fields))
            elif kind == "end":
                programs[token] = without(programs[token], Block(*fields))
        return list(programs.values())

    def large(self):
        return sorted((b.address, b.length) for b in self.held()[-1] if b.length >= MIB)


def library(lab, name):
    path = lab.run(lab.need("cc"), f"-print-file-name={name}").stdout.strip()
    return path if "/" in path else pytest.skip(f"{name} is not installed")


@pytest.mark.parametrize("case", ["family", "mappings"])
def test_every_large_block_is_followed_to_its_end(lab, case):
    heard = Heard(lab, "sh", "-c", f'exec "$0" {case}', BLOCKS)
    assert heard.large() == heard.truth != []
    assert all(block.bytes == block.length for block in heard.begun if block.length >= MIB)
    assert (heard.gaps, heard.lost) == ([], 0)


@pytest.mark.skipif(SANITIZED, reason="the listener would have two allocators")
@pytest.mark.parametrize("name", ["libtcmalloc_minimal.so.4", "libmimalloc.so.2"])
def test_an_allocators_own_mappings_do_not_count(lab, name):
    heard = Heard(lab, BLOCKS, "family", LD_PRELOAD=library(lab, name))
    assert heard.large() == heard.truth and heard.gaps == []
    assert {block.origin for block in heard.begun} == {MALLOC}


@pytest.mark.parametrize("linked", [False, True])
def test_new_is_followed_in_front_of_an_allocator_that_has_its_own(lab, linked):
    allocator = library(lab, "libjemalloc.so.2")
    program = lab.compile(lab.write("new.cc", """
#include <cstdio>
#include <new>
struct alignas(256) Wide { char bytes[3 << 20]; };
int main() {
    char *volatile gone = new char[4 << 20];
    delete[] gone;
    fprintf(stderr, "array %zu %d\\n", (size_t)new char[2 << 20], 2 << 20);
    fprintf(stderr, "wide %zu %d\\n", (size_t)new Wide, 3 << 20);
    volatile size_t too_much = size_t(1) << 62;
    if ((gone = new (std::nothrow) char[too_much])) return 1;
    try { gone = new char[too_much]; } catch (std::bad_alloc &) { return 0; }
    return 1;
}"""), "-std=c++17", *["-Wl,--no-as-needed", allocator] * linked, compiler="c++")
    heard = Heard(lab, "env", *[f"LD_PRELOAD={HEAP_AGENT}:{allocator}"] * (not linked), program)
    assert heard.large() == heard.truth and heard.gaps == []


def test_operators_are_left_out_of_programs_that_do_not_need_them(lab):
    program = lab.compile(lab.write("show.c", """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main() { puts(getenv("LD_PRELOAD")); fflush(0); execlp("printenv", "", "LD_PRELOAD", NULL); }
"""), "-Wl,--no-as-needed", library(lab, "libjemalloc.so.2"))
    own, next_one = lab.run(RUNPROF, "--heap", program).stdout.splitlines()
    assert own == f"{next_one}:{HEAP_AGENT.parent}/librunprof-agent-new.so"


@pytest.mark.parametrize("script, cause", [
    ('LD_PRELOAD=$0:$LD_PRELOAD sleep 0', "comes before"),
    ("trap : URG", "SIGURG")])
def test_a_warning_names_why_blocks_are_not_followed(lab, script, cause):
    run = lab.record("--heap", "bash", "-c", script, library(lab, "libjemalloc.so.2"))
    assert cause in by("code", run.summary["warnings"])["heap-missing"]["message"]
    assert run.summary["sampling"]["heap"] is True


def test_dlsym_leads_memory_hooks_to_libc(lab):
    assert Heard(lab, BLOCKS, "patchable").gaps == []


def test_small_holders_are_estimated_amid_churn(lab):
    totals, runs = collections.Counter(), 4
    for _ in range(runs):
        for block in Heard(lab, BLOCKS, "holders").held()[0]:
            totals[block.length] += block.bytes / runs
    assert [totals[96], totals[3000], totals[48000]] == pytest.approx([30.72e6, 30e6, 30e6], rel=.1)


def test_churn_costs_few_captures_and_keeps_its_total(lab):
    heard = Heard(lab, BLOCKS, "churning")
    assert sum(block.has_stack for block in heard.begun) < 700 + 60 * heard.wall_s
    assert len(heard.begun) < 50000 and heard.lost == 0
    assert heard.large() == heard.truth
    large = sum(block.bytes for block in heard.begun if block.length >= MIB)
    assert large == pytest.approx(200000 * 31 * MIB, rel=.05)
    named = set()
    for block in heard.begun:
        assert block.has_stack or block.site in named
        named.add(block.site)


def test_a_buffer_that_creeps_up_is_not_taken_for_churn(lab):
    heard = Heard(lab, BLOCKS, "creeping")
    [(address, length)] = heard.truth
    [block] = [block for block in heard.held()[0] if block.length >= MIB]
    assert block.address == address and 0.96 * length < block.bytes == block.length <= length


def test_a_fork_holds_what_its_parent_held_at_that_moment(lab):
    parent, child = ([block.length / MIB for block in blocks if block.length >= MIB]
                     for blocks in Heard(lab, BLOCKS, "forking", LISTENER_STALLS=1).held())
    assert (parent, child) == ([3, 4, 5], [2, 4])


def test_every_record_arrives_or_is_counted_as_lost(lab):
    heard = Heard(lab, BLOCKS, "many", LISTENER_STALLS=1)
    assert heard.lost > 0 and heard.gaps == []
    # The end of one of the last few mappings need not be sent if its beginning was not.
    assert 40000 - 64 <= len(heard.begun) + len(heard.ended) + heard.lost <= 40000


def test_without_the_flag_no_allocator_call_is_interposed(lab):
    for agent in AGENT, SHIELDED_AGENT:
        names = lab.run(lab.need("nm"), "-D", "--defined-only", agent).stdout
        names = {word.partition("@")[0] for word in names.split()}
        assert "execve" in names
        assert not names & {"malloc", "calloc", "realloc", "free", "mmap", "munmap", "sbrk"}
    maps = lab.run(RUNPROF, "--stacks", "cat", "/proc/self/maps").stdout
    assert "librunprof-agent" in maps and "-heap" not in maps


def test_the_flag_is_refused_where_no_agent_can_run(lab):
    assert "--heap" in lab.refusal(RUNPROF, "--heap", "--running-stacks=off", "true")
    assert "--heap" in lab.refusal(RUNPROF, "--heap", "--pid", lab.start("sleep", "60").pid)
