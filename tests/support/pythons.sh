#!/bin/bash
# pythons.sh DIR [VERSION...]
# Installs CPython from conda-forge as DIR/VERSION. The tests use each one in $RUNPROF_PYTHONS.
set -euo pipefail
folder=$1
shift
[ $# -gt 0 ] || set -- 3.8 3.10 3.12 3.13 3.14 3.14t
installer=$(command -v micromamba mamba conda | head -n 1) || true
if [ -z "$installer" ]; then
    echo "No micromamba, mamba or conda: only the system's Python is tested." >&2
    exit 0
fi
for version; do
    package=python=$version
    [[ $version != *t ]] || package=python-freethreading=${version%t}
    [ -x "$folder/$version/bin/python" ] ||
        "$installer" create -q -y -p "$folder/$version" --override-channels -c conda-forge "$package"
done
