#!/bin/bash
# zstash.sh DATA: times zstash's operations on a folder, which is only read. Needs zstash on PATH.
set -euo pipefail
WORK=$(mktemp -d)
export WORK
trap 'rm -rf "$WORK"' EXIT
cp -r "$1" "$WORK/data"
options=(--hpss=none --cache "$WORK/cache")
repeat=(--repeat "${REPEAT:-3}")

cd "$WORK/data"
# shellcheck disable=SC2016 # the hooks' own shell expands these
{
    runprof "${repeat[@]}" --prepare 'rm -rf "$WORK/cache"' \
        zstash create "${options[@]}" --maxsize "${TAR_GB:-0.15}" "$WORK/data"
    runprof "${repeat[@]}" --prepare 'head -c 1M /dev/urandom >"$(mktemp -p .)"' \
        zstash update "${options[@]}"
    mkdir "$WORK/out" && cd "$WORK/out"
    runprof "${repeat[@]}" --interleave --param operation=extract,check --param workers=1,2,4 \
        --prepare 'find "$WORK/out" -mindepth 1 -delete' \
        zstash '{operation}' "${options[@]}" --workers '{workers}'
}
runprof-analyze scale battery=last --by workers
