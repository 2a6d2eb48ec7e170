#!/bin/bash
# Run modules of CPython's own test suite with and without --stacks, and print what differs.
#   cpython_suite.sh WORK [MODULE...]
# Needs Debian's libpython3.11-testsuite, and runprof on PATH.
set -euo pipefail
[ $# -ge 1 ] || { sed -n '2,4s/^# \{0,1\}//p' "$0" >&2; exit 2; }
mkdir -p "$1"
cd "$1"
shift
[ $# -gt 0 ] || set -- threading thread threading_local threadsignals threadedtempfile subprocess \
    signal select selectors poll epoll os posix fork1 wait3 wait4 popen pty fcntl mmap time queue \
    sched eintr faulthandler resource generators coroutines gc sys exceptions \
    asyncio.test_{tasks,events,subprocess,unix_events,streams,locks} multiprocessing_fork

results() { # output file, wrapper...
    "${@:2}" /usr/bin/python3 -m unittest -v "test.test_$module" >"$1.log" 2>&1 </dev/null || true
    grep -E '^(Ran [0-9]+|OK|FAILED|FAIL:|ERROR:)' "$1.log" | sed 's/ in [0-9.]*s$//' >"$1" || true
}

status=0
for module; do
    results "$module.plain"
    if grep -q 'Failed to import test module' "$module.plain.log"; then
        echo "NOT RUN: test.test_$module cannot be imported"
        status=1
        continue
    fi
    results "$module.stacks" runprof --stacks --no-record -o /dev/null
    if diff "$module.plain" "$module.stacks"; then
        echo "same: $module: $(tail -n 2 "$module.plain" | tr '\n' ' ')"
    else
        echo "DIFFERENT: $module"
        status=1
    fi
done
exit $status
