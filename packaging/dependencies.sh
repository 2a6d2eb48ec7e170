#!/bin/bash
# dependencies.sh check|install TASK...
# Names the packages that TASK (build, test, lint) lacks; "install" also installs them.
set -euo pipefail
list=$(dirname "$0")/debian-packages.txt
action=$1
shift

present() { # package, probe
    case $2 in
        command:*) command -v "${2#*:}" >/dev/null ;;
        pc:*) "${PKG_CONFIG:-pkg-config}" --exists "${2#*:}" 2>/dev/null ;;
        header:*) echo "#include <${2#*:}>" | "${CC:-cc}" -E - >/dev/null 2>&1 ;;
        *) [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ] ;;
    esac
}

missing=()
while read -r task package probe; do
    if [[ -n $task && " $* " == *" $task "* ]] && ! present "$package" "$probe"; then
        missing+=("$package")
    fi
done <"$list"
[ ${#missing[@]} -gt 0 ] || exit 0

if [ "$action" = check ] || ! command -v apt-get >/dev/null; then
    printf 'Missing package: %s\n' "${missing[@]}" >&2
    echo "Those are Debian's names. 'make demo' installs them." >&2
    exit 1
fi

sudo=()
[ "$(id -u)" = 0 ] || sudo=(sudo)
echo "Installing${sudo:+ with sudo}: ${missing[*]}"
apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
"${apt[@]}" update
"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
