#!/bin/bash
# Installs runprof in each way that a user might, outside the checkout, and tries it as an ordinary
# user. With FULL=1, the build against conda-forge's libraries also runs every test.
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
    echo "PASSED: $1"
}

make deb tarball >/dev/null
mkdir "$work/deb" "$work/moved here"
dpkg-deb -x build/dist/runprof_*.deb "$work/deb"
apt-get install --simulate ./build/dist/runprof_*.deb >/dev/null
try deb "$work/deb/usr"

tar -C "$work/moved here" --strip-components=1 -xf build/dist/runprof-*-linux-*.tar.gz
if ldd "$work/moved here"/bin/* "$work/moved here"/lib/runprof/librunprof* |
    grep '=>' | grep -Ev "moved here|/lib(c|m|dl|pthread)\.so"; then
    echo "FAILED: the tarball needs those libraries from the machine" >&2
    exit 1
fi
try tarball "$work/moved here"

git clone -q "file://$PWD" "$work/clone"
[ "$(id -u)" != 0 ] || chown -R nobody "$work/clone"
if command -v micromamba mamba conda >/dev/null; then
    user+=(USE_CONDA=1)
else
    echo "SKIPPED: conda-forge's libraries, since there is no micromamba, mamba or conda"
fi
(cd "$work/clone" && "${user[@]}" make demo >/dev/null)
try clone "$work/clone/build"
[ -z "${FULL:-}" ] || (cd "$work/clone" && "${user[@]}" make test)

"${user[@]}" "$work/clone/build/bin/runprof-analyze" hot "$work/deb.h5" | grep busy >/dev/null
"${user[@]}" "$work/deb/usr/bin/runprof-analyze" hot "$work/clone.h5" | grep busy >/dev/null
echo "PASSED: each build reads the other's files"
