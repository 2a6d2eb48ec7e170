#!/bin/bash
# tarball.sh VERSION BUILD: makes a tree that runs from anywhere, on a machine that has nothing but
# glibc 2.17 or later. Our source goes with it, so that the libraries under the LGPL can be replaced
# or linked again.
set -euo pipefail
version=$1 build=$2
name=runprof-$version-linux-$(uname -m)
conda=$(realpath -m "$build/portable/conda")
tools=$conda/bin/$(uname -m)-conda-linux-gnu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/$name
private=$root/lib/runprof

packaging/portable-make.sh "$conda" programs BUILD="$build/portable"
mkdir -p "$private"
cp -r "$build"/portable/{bin,share} "$root"
[ ! -d "$build/portable/lib" ] || cp -r "$build/portable/lib" "$root"
mapfile -t programs < <(find "$root/bin" "$private" -type f)
mapfile -t libraries < <(ldd "${programs[@]}" | grep -F "=> $conda/" | awk '{ print $1 }' | sort -u)
cp -L "${libraries[@]/#/$conda/lib/}" "$private"

for file in "$root"/bin/* "$private"/*; do
    "$tools-strip" --strip-debug "$file"
    # The job loads the agent, and must never be led to our libraries. For the rest an RPATH, unlike
    # a RUNPATH, comes before the LD_LIBRARY_PATH that the job needs.
    # shellcheck disable=SC2016 # the loader expands it
    case $file in
        */librunprof-agent*.so) "$conda/bin/patchelf" --remove-rpath "$file" ;;
        "$private"/*) "$conda/bin/patchelf" --force-rpath --set-rpath '$ORIGIN' "$file" ;;
        *) "$conda/bin/patchelf" --force-rpath --set-rpath '$ORIGIN/../lib/runprof' "$file" ;;
    esac
done

packaging/conda-licences.sh "$conda" libhdf5.a libproc2.a libiberty.a "${libraries[@]}" >"$root/share/doc/runprof/LIBRARIES"
cp "$build/dist/runprof-$version.tar.gz" "$root/share/doc/runprof/"
tar -C "$work" --owner=0 --group=0 --mode=go=rX --sort=name -czf "$build/dist/$name.tar.gz" "$name"
echo "made $build/dist/$name.tar.gz"
