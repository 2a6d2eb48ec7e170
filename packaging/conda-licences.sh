#!/bin/bash
# conda-licences.sh FOLDER FILE...: prints the licence of each package of that conda environment
# that one of the libraries came from.
set -euo pipefail
folder=$1
shift

field() { # a package's record, key
    sed -n "s/^ *\"$2\": \"\(.*\)\",\?\$/\1/p" "$1" | head -n 1
}

unpacked() { # a package's record. The texts are not installed with it.
    local place
    place=$(field "$1" extracted_package_dir)
    if [ ! -d "$place/info" ]; then
        echo "conda's cache no longer has $(field "$1" name): remove $folder and try again." >&2
        exit 1
    fi
    echo "$place"
}

for file; do
    grep -lF "/$file\"" "$folder"/conda-meta/*.json
done | sort -u | while read -r record; do
    place=$(unpacked "$record")
    printf '\n==== %s %s, build %s of conda-forge, whose recipe names its source\nLicence: %s\n\n' \
        "$(field "$record" name)" "$(field "$record" version)" "$(field "$record" build)" \
        "$(field "$record" license)"
    [ ! -d "$place/info/licenses" ] || find "$place/info/licenses" -type f -exec cat {} +
done

# Not every package under one of these has the text, and the LGPL builds on the GPL.
place=$(unpacked "$folder"/conda-meta/binutils_impl_*.json)
printf "\n==== The GNU licences. libproc2, and gcc's libiberty, are under the LGPL\n\n"
cat "$place"/info/licenses/COPYING*
