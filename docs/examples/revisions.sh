#!/bin/bash
# revisions.sh OLD NEW BUILD COMMAND...: compares one program at two revisions of the repository
# that you are in, which is left as it is. For example: revisions.sh v1.2 HEAD make ./model
set -euo pipefail
old=$(git rev-parse --short "$1") new=$(git rev-parse --short "$2")
export BUILD=$3
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
git clone -q "$(git rev-parse --show-toplevel)" "$copy"
cd "$copy"

# shellcheck disable=SC2016 # the hook's own shell expands these
runprof --stacks --warmup 1 --repeat "${REPEAT:-10}" --param "revision=$old,$new" \
    --setup 'git checkout -q "$revision" && sh -c "$BUILD"' "${@:4}"
runprof-analyze compare "battery=last,revision=$old" "battery=last,revision=$new"
