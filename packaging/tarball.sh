#!/bin/bash
# tarball.sh VERSION BUILD: makes a tree that runs from anywhere, on a machine that has nothing but
# a glibc as new as this one's. The libraries stay separate files, and our source goes with them, so
# that those under the LGPL can be replaced or linked again.
set -euo pipefail
version=$1 build=$2
name=runprof-$version-linux-$(uname -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/$name
make install BUILD="$build" DESTDIR= PREFIX="$root"

mapfile -t programs < <(find "$root/bin" "$root/lib" -type f ! -name '*-agent.so')
mapfile -t libraries < <(ldd "${programs[@]}" | awk '$2 == "=>" { print $3 }' | sort -u |
    grep -Ev '/lib(c|m|dl|rt|pthread|resolv)\.so')
cp -L "${libraries[@]}" "$root/lib/runprof/"
strip --strip-debug "${programs[@]}"
for file in "${programs[@]}" "${libraries[@]/*\//$root/lib/runprof/}"; do
    # shellcheck disable=SC2016 # the loader expands it
    patchelf --force-rpath --set-rpath '$ORIGIN:$ORIGIN/../lib/runprof' "$file"
done
packaging/licences.sh libhdf5.a libaec.a libproc2.a libiberty.a libutf8proc.a "${libraries[@]##*/}" >"$root/share/doc/runprof/LIBRARIES"
cp -r /usr/share/common-licenses "$build/dist/runprof-$version.tar.gz" "$root/share/doc/runprof/"
tar -C "$work" --owner=0 --group=0 -czf "$build/dist/$name.tar.gz" "$name"
echo "made $build/dist/$name.tar.gz"
