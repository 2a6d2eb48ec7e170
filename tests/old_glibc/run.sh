#!/bin/bash
# run.sh TREE CONDA VERSION FOLDER: tries an unpacked tarball in a root that holds nothing but the
# glibc of that conda environment. FOLDER has job.c and timer.c, built.
set -euo pipefail
tree=$1 version=$3 folder=$4
glibc=$2/$(uname -m)-conda-linux-gnu/sysroot/lib64

inside() {
    bwrap --ro-bind "$glibc" /lib64 --symlink lib64 /lib --ro-bind "$tree" /opt/runprof \
        --bind "$folder" /work --chdir /work --ro-bind /sys /sys --bind /proc /proc --dev /dev --tmpfs /tmp \
        --clearenv --setenv PATH /opt/runprof/bin --setenv RUNPROF_STORE /work/store "$@"
}

expect() { # what, pattern, text
    grep -Eq -- "$2" <<<"$3" && return
    printf 'FAILED: %s on glibc %s\n%s\n' "$1" "$version" "$3" >&2
    exit 1
}

echo : >"$folder/text"
chmod +x "$folder/text"
alone=$(inside ./job)
expect "the root's glibc" "^glibc: $version$" "$alone"
expect "the job's timers" "^timer: 0$" "$alone"
wrapped=$(inside runprof --stacks -o summary -r "$version.h5" ./job)
diff <(echo "$alone") <(echo "$wrapped")
shielded=$(inside runprof --running-stacks shielded -o summary -r "shielded-$version.h5" ./job)
diff <(echo "$alone") <(echo "$shielded")
expect "shielded stacks" "work_in_a_thread" "$(inside runprof-analyze hot "shielded-$version.h5")"
followed=$(inside runprof --heap -o summary -r "heap-$version.h5" ./job)
diff <(echo "$alone") <(echo "$followed")
expect "holders" "hold_memory" "$(inside runprof-analyze memory --by function "heap-$version.h5")"

expect "running stacks" "work_in_a_thread" "$(inside runprof-analyze hot "$version.h5")"
expect "waiting stacks" "take_a_nap" "$(inside runprof-analyze hot "$version.h5" --clock wait --by stack)"
expect "the report" "work_in_a_thread" "$(inside runprof-analyze report "$version.h5")"
inside runprof-analyze list >/dev/null
expect "a PNG without fonts" "has no fonts" "$(inside runprof-analyze plot "$version.h5" -o run.png 2>&1)"
said=$(inside --ro-bind /usr/share/fonts /usr/share/fonts --setenv HOME /tmp \
    runprof-analyze plot "$version.h5" -o run.png 2>&1)
expect "a PNG" '^PNG$' "$said$(head -c 4 "$folder/run.png" | tail -c 3)"

ours=$(inside runprof --stacks -o summary ./job maps | grep -o '/opt/runprof/.*' | sort -u | xargs)
expect "the files of ours in the job" "^/opt/runprof/lib/runprof/librunprof-agent(-shielded)?.so$" "$ours"
echo "PASSED: the tarball on glibc $version"
