#!/bin/bash
# cylc.sh: how a workflow's cost grows with its number of tasks. Needs cylc on PATH.
set -euo pipefail
mkdir -p ~/cylc-run
RUN=$(mktemp -d ~/cylc-run/scaling-XXXXXX)
export RUN
trap 'rm -rf "$RUN"' EXIT
export FLOW='#!Jinja2
[task parameters]
    n = 1..{{ TASKS }}
[scheduling]
    [[graph]]
        R1 = task<n>
[runtime]
    [[task<n>]]
        script = true'

# --follow counts the jobs, which the scheduler detaches.
# shellcheck disable=SC2016 # the hook's own shell expands these
runprof --follow --repeat "${REPEAT:-3}" --param "tasks=${TASKS:-2,4,8}" \
    --prepare 'find "$RUN" -mindepth 1 -delete; echo "$FLOW" >"$RUN/flow.cylc"' \
    cylc play --no-detach --set 'TASKS={tasks}' "$(basename "$RUN")"
runprof-analyze scale battery=last --by tasks
