#!/bin/bash
# deb.sh VERSION BUILD: makes a Debian package for this release of Debian or Ubuntu.
set -euo pipefail
version=$1 build=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/runprof
make install BUILD="$build" DESTDIR="$root" PREFIX=/usr

mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
mv "$root/usr/share/doc/runprof/LICENSE" "$root/usr/share/doc/runprof/copyright"
packaging/licences.sh libhdf5.a libaec.a libproc2.a libiberty.a libutf8proc.a >>"$root/usr/share/doc/runprof/copyright"
gzip -9n "$root"/usr/share/man/man1/*
mapfile -t programs < <(find "$root/usr/bin" "$root/usr/lib" -type f)
strip --strip-debug "${programs[@]}"
mkdir "$root/DEBIAN"
printf 'Source: runprof\n\nPackage: runprof\nArchitecture: any\n' >"$work/debian/control"
depends=$(cd "$work" && dpkg-shlibdeps -O --warnings=0 "${programs[@]}")
cat >"$root/DEBIAN/control" <<CONTROL
Package: runprof
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: The runprof authors
Depends: ${depends#*=}
Section: devel
Priority: optional
Description: profiler that wraps any command, as time does
 Reports a whole process tree's true peak memory, idle cost and hot stacks,
 with no root, ptrace or perf_event.
CONTROL
mkdir -p "$build/dist"
chmod -R go=rX "$root"
dpkg-deb --root-owner-group -Zgzip --build "$root" "$build/dist"
