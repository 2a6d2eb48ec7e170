#!/bin/bash
# runtimes.sh DIR [NAME...]
# Installs runtimes from conda-forge as DIR/NAME, for `make test-runtimes`.
set -euo pipefail
declare -A packages=(
    [r-old]="r-base=4.2"
    [r-new]="r-base=4.5"
    [numba-old]="python=3.11 numba=0.58 dask-core=2024.2"
    [numba-new]="python=3.13 numba=0.66 dask-core=2026.6"
    [julia]="julia=1.12"
    [node]="nodejs=22"
    [java]="openjdk=17"
    [go]="go-nocgo=1.26"
)
folder=$1
shift
[ $# -gt 0 ] || set -- "${!packages[@]}"
installer=$(command -v micromamba mamba conda | head -n 1) || true
if [ -z "$installer" ]; then
    echo "The runtimes come from conda-forge: install micromamba, mamba or conda." >&2
    exit 1
fi
for name; do
    read -r -a wanted <<<"${packages[$name]}"
    [ -d "$folder/$name/bin" ] ||
        "$installer" create -q -y -p "$folder/$name" --override-channels -c conda-forge "${wanted[@]}"
done
