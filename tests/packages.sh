#!/bin/bash
# Installs runprof in each way that a user might, outside the checkout, and tries it as an ordinary
# user; the tarball also on glibc 2.17 and 2.28. With FULL=1, the build against conda-forge's
# libraries also runs every test.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
user=(env HOME="$work" RUNPROF_STORE="$work/store" TMPDIR="$work")
if [ "$(id -u)" = 0 ]; then
    chown nobody "$work"
    user=(setpriv --reuid=nobody --regid=nogroup --clear-groups "${user[@]}")
fi

try() { # name, prefix
    (cd "$work" && "${user[@]}" "$2/bin/runprof" --stacks -o /dev/null -r "$1.h5" /usr/bin/python3 -c '
import time
def busy():
    while time.process_time() < 0.4: sum(range(9999))
busy()')
    "${user[@]}" "$2/bin/runprof-analyze" report "$work/$1.h5" | grep 'busy' >/dev/null
    (cd "$work" && "${user[@]}" "$2/bin/runprof" --heap -o /dev/null -r "$1-heap.h5" /usr/bin/python3 -c '
import time
def hoard(): return b"x" * 50_000_000
kept = hoard()
time.sleep(1)')
    "${user[@]}" "$2/bin/runprof-analyze" memory --by line "$work/$1-heap.h5" | grep 'hoard' >/dev/null
    "${user[@]}" "$2/bin/runprof-analyze" plot "$work/$1.h5" -o "$work/$1.png"
    [ "$(head -c 4 "$work/$1.png" | tail -c 3)" = PNG ] || fail "$1 writes no PNG"
    echo "PASSED: $1"
}

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

check_tarball_files() { # tree
    local newest package files=("$1"/bin/* "$1"/lib/runprof/*) licences=$1/share/doc/runprof/LIBRARIES
    ! ldd "${files[@]}" | grep '=>' | grep -Fv "$1" | grep -Ev '/lib(c|m|dl|rt|pthread)\.so' ||
        fail "the tarball needs those libraries from the machine"
    newest=$(objdump -p "${files[@]}" | awk '$1 ~ /^0x/ && $4 ~ /^GLIBC_/ { print $4 }' | sort -V | tail -n 1)
    [ "$newest" = GLIBC_2.17 ] || fail "the tarball needs $newest"
    ! objdump -p "${files[@]}" | grep -E 'R(UN)?PATH' | grep -Ev 'RPATH +[$]ORIGIN[^:]*$' ||
        fail "the tarball looks for libraries outside itself"
    ! objdump -p "$1"/lib/runprof/*-agent*.so | grep PATH || fail "the agent leads the job to our libraries"
    for package in hdf5-static elfutils libunwind procps-ng jansson libsqlite cairo; do
        grep -q "^==== $package " "$licences" || fail "the tarball lacks the licence of $package"
    done
}

# RHEL 8's compiler and glibc.
try_old_systems() { # tree
    local machine platform old=$work/gcc8 portable=$PWD/build/portable/conda job=$work/old-job
    machine=$(uname -m) platform=linux-${machine/x86_64/64}
    "$conda" create -q -y -p "$old" --override-channels -c conda-forge "gcc_impl_$platform=8" "sysroot_$platform=2.28"
    packaging/portable-make.sh "$portable" programs BUILD="$old/build" CFLAGS=-O0 WERROR=1 \
        CC="$old/bin/$machine-conda-linux-gnu-cc" >/dev/null
    echo "PASSED: gcc 8 builds it"

    # An ordinary user may not be able to enter the checkout.
    mkdir -p "$work/2.17/$machine-conda-linux-gnu/sysroot"
    cp -a "$portable/$machine-conda-linux-gnu/sysroot/lib64" "$work/2.17/$machine-conda-linux-gnu/sysroot"
    install -m 755 tests/old_glibc/run.sh "$work"
    "${user[@]}" mkdir "$job"
    local cc=("$portable/bin/$machine-conda-linux-gnu-cc" -D_GNU_SOURCE -O1 -g)
    "${cc[@]}" -o "$job/job" tests/old_glibc/job.c -pthread -ldl
    "${cc[@]}" -o "$job/timer.so" -shared -fPIC tests/old_glibc/timer.c -lrt
    "${user[@]}" "$work/run.sh" "$1" "$work/2.17" 2.17 "$job"
    "${user[@]}" "$work/run.sh" "$1" "$old" 2.28 "$job"
}

make deb >/dev/null
mkdir "$work/deb" "$work/moved here"
dpkg-deb -x build/dist/runprof_*.deb "$work/deb"
apt-get install --simulate ./build/dist/runprof_*.deb >/dev/null
try deb "$work/deb/usr"

conda=$(command -v micromamba mamba conda | head -n 1) || true
if [ -n "$conda" ]; then
    make tarball WERROR=1 >/dev/null
    tar -C "$work/moved here" --strip-components=1 -xf build/dist/runprof-*-linux-*.tar.gz
    check_tarball_files "$work/moved here"
    try tarball "$work/moved here"
    try_old_systems "$work/moved here"
    user+=(USE_CONDA=1)
else
    echo "SKIPPED: the tarball and conda-forge's libraries, since there is no micromamba, mamba or conda"
fi

git clone -q "file://$PWD" "$work/clone"
[ "$(id -u)" != 0 ] || chown -R nobody "$work/clone"
(cd "$work/clone" && "${user[@]}" make demo >/dev/null)
try clone "$work/clone/build"
[ -z "${FULL:-}" ] || (cd "$work/clone" && "${user[@]}" make test)

"${user[@]}" "$work/clone/build/bin/runprof-analyze" hot "$work/deb.h5" | grep busy >/dev/null
"${user[@]}" "$work/deb/usr/bin/runprof-analyze" hot "$work/clone.h5" | grep busy >/dev/null
echo "PASSED: each build reads the other's files"
