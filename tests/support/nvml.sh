#!/bin/bash
# nvml.sh DIR
# Leaves NVIDIA's header from conda-forge as DIR/nvml.h. The tests build a stand-in for NVML with it.
set -euo pipefail
folder=$1
[ ! -f "$folder/nvml.h" ] || exit 0
installer=$(command -v micromamba mamba conda | head -n 1) || true
if [ -z "$installer" ]; then
    echo "No micromamba, mamba or conda: the tests of GPUs are skipped." >&2
    exit 0
fi
mkdir -p "$folder"
package=$(cd "$folder" && pwd)/package
"$installer" create -q -y -p "$package" --override-channels -c conda-forge --no-deps cuda-nvml-dev
cp "$package"/targets/*/include/nvml.h "$folder"
rm -r "$package"
