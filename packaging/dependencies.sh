#!/bin/bash
# dependencies.sh check TASKS              names the packages that TASKS lack
# dependencies.sh run TASKS COMMAND...     installs those, and runs the command
#
# TASKS is a list such as "build test", from debian-packages.txt. Where apt cannot be used, or with
# USE_CONDA=1, environment.yml is installed in $CONDA_FOLDER instead and the command runs in there.
set -euo pipefail
here=$(dirname "$0")
action=$1 tasks=$2
shift 2

present() { # package, probe
    case $2 in
        command:*) command -v "${2#*:}" >/dev/null ;;
        pc:*) "${PKG_CONFIG:-pkg-config}" --exists "${2#*:}" 2>/dev/null ;;
        header:*) echo "#include <${2#*:}>" | "${CC:-cc}" -E - >/dev/null 2>&1 ;;
        archive:*) [ -f "$("${CC:-cc}" -print-file-name="${2#*:}" 2>/dev/null)" ] ;;
        *) [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ] ;;
    esac
}

run_in_conda() {
    local folder=${CONDA_FOLDER:-$PWD/build/conda} create=(env create)
    [[ $conda != *micromamba ]] || create=(create)
    if ! cmp -s "$here/environment.yml" "$folder/environment.yml"; then
        echo "Installing $here/environment.yml from conda-forge in $folder"
        rm -rf "$folder"
        "$conda" "${create[@]}" -q -y -p "$folder" -f "$here/environment.yml"
        cp "$here/environment.yml" "$folder/"
    fi
    exec "$conda" run -p "$folder" env PKG_CONFIG_PATH="$folder/lib/pkgconfig" "$@" PYTHON="$folder/bin/python"
}

missing=()
while read -r task package probe; do
    if [[ -n $task && " $tasks " == *" $task "* ]] && ! present "$package" "$probe"; then
        missing+=("$package")
    fi
done <"$here/debian-packages.txt"
conda=$(command -v micromamba mamba conda | head -n 1) || true
sudo=()
[ "$(id -u)" = 0 ] || sudo=(sudo)

if [ "$action" = run ] && [ -n "$conda" ]; then
    [ -z "${USE_CONDA:-}" ] || run_in_conda "$@"
    [ ${#missing[@]} = 0 ] || "${sudo[@]}" ${sudo:+-n} apt-get --version >/dev/null 2>&1 || run_in_conda "$@"
fi
if [ ${#missing[@]} != 0 ]; then
    if [ "$action" = check ] || ! command -v apt-get >/dev/null || ! command -v "${sudo[0]:-true}" >/dev/null; then
        printf 'Missing package: %s\n' "${missing[@]}" >&2
        echo "Those are Debian's names. 'make demo' installs them, with apt or else with conda." >&2
        exit 1
    fi
    echo "Installing${sudo:+ with sudo}: ${missing[*]}"
    apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
fi
exec "$@"
