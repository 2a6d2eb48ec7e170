#!/bin/bash
# fetch.sh kernel SUITE ARCH    Debian's kernel of that suite, such as: kernel bullseye arm64
# fetch.sh root ARCH            a tree of Debian's packages, to cross-build against and to boot
#
# Prints the folder, which is kept in $RUNPROF_PLATFORMS. Uses this machine's Debian mirror, installs
# nothing and needs no privilege.
set -euo pipefail
here=$(dirname "$0")
cache=${RUNPROF_PLATFORMS:-${XDG_CACHE_HOME:-$HOME/.cache}/runprof-platforms}
mkdir -p "$cache"
work=$(mktemp -d "$cache/part.XXXXXX")
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"

kernel_files=('./boot/*' '*/9p/*' '*/virtio*.ko*' '*/fs/*fs*.ko*'
    '*/sunrpc/*' '*/lockd/*' '*/dns_resolver/*' '*/ext4/*' '*/jbd2/*' '*/mbcache.ko*' '*/crc*.ko*')

use_archive() { # suite, architecture
    local mirror
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    [ -n "$mirror" ] || { echo "fetch.sh: apt knows no Debian mirror; run apt-get update" >&2; exit 1; }
    mkdir -p "$work"/{lists,cache/archives}/partial "$work/none"
    touch "$work/status"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >"$work/sources.list"
    apt=(apt-get -qq -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "APT::Sandbox::User=$(id -un)"
        -o "Dir::State::lists=$work/lists" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work/cache"
        -o "Dir::Etc::sourcelist=$work/sources.list" -o "Dir::Etc::sourceparts=$work/none"
        -o Acquire::Languages=none -o Acquire::Retries=3 -o Debug::NoLocking=1)
    "${apt[@]}" update
}

fetch_kernel() { # suite, architecture
    local package
    use_archive "$1" "$2"
    package=$(apt-cache "${apt[@]:2}" depends "linux-image-$2" | sed -n 's/.*Depends: \(linux-image.*\)/\1/p')
    (cd "$work" && "${apt[@]}" download "$package")
    dpkg-deb --fsys-tarfile "$work"/linux-image-*.deb |
        tar -x -C "$work/tree" --wildcards "${kernel_files[@]}"
}

fetch_root() { # architecture
    local libraries package link
    use_archive "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$1"
    mapfile -t libraries < <(awk '$1 == "build" && $2 ~ /-dev$/ { print $2 }' "$here/../../packaging/debian-packages.txt")
    "${apt[@]}" install -y --download-only --no-install-recommends \
        bash dash coreutils util-linux mount grep sed busybox-static python3 "${libraries[@]}" >/dev/null
    mkdir -p "$work"/tree/{usr/{bin,sbin,lib},dev,mnt,proc,run,sys,tmp}
    ln -s usr/bin usr/sbin usr/lib "$work/tree"
    for package in "$work"/cache/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" |
            tar -x -C "$work/tree" --keep-directory-symlink --exclude=./usr/share/{doc,man,locale}
    done
    # The cross linker must not follow a link out of the tree.
    find "$work/tree" -lname '/*' | while read -r link; do
        ln -sfnr "$work/tree$(readlink "$link")" "$link"
    done
}

folder=$cache/$(IFS=- && echo "$*")
# A kernel that was fetched with other modules must not be taken for this one.
[ "$1" != kernel ] || folder+=-$(cksum <<<"${kernel_files[*]}" | cut -d' ' -f1)
if [ ! -d "$folder" ]; then
    mkdir "$work/tree"
    "fetch_$1" "${@:2}" >&2
    mv -T "$work/tree" "$folder" 2>/dev/null || [ -d "$folder" ]
fi
echo "$folder"
