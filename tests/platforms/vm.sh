#!/bin/bash
# vm.sh KERNEL FOLDER COMMAND [ARG...]: runs COMMAND as root in an emulated guest with no network.
# KERNEL is a folder from fetch.sh. The guest sees ROOT (/) read-only, with a /tmp of its own, and
# BUILD (build) at /run/build, first on its PATH. It starts in FOLDER, which is writable at /mnt.
# Input, output (both streams) and exit status are COMMAND's; 125 if the guest died or timed out.
# For an arm64 kernel, ROOT and BUILD must be arm64 too. SWAP (such as 512M) adds a swap disk, and
# DISK a file system at /run/disk. CPUS, MEMORY (MiB), TIMEOUT (s), CPU (qemu's model) and APPEND
# (kernel arguments) change the machine.
set -euo pipefail
[ $# -ge 3 ] || { sed -n '2,8s/^# //p' "$0" >&2; exit 125; }
kernel=$1 folder=$(realpath "$2")
shift 2
: "${ROOT:=/}" "${BUILD:=build}" "${CPUS:=2}" "${MEMORY:=1024}" "${TIMEOUT:=1800}" "${SWAP:=}"
: "${DISK:=}" "${APPEND:=}"
PATH=$PATH:/usr/sbin:/sbin
work=$(mktemp -d)
status=.vm-status-$$
trap 'rm -rf "$work" "$folder/$status"' EXIT

add_module() { # after those that it needs; one that is built in has no file
    local file needed target=$work/initrd/modules/$1
    file=$(find "$kernel" -name "${1//[-_]/[-_]}.ko*" -print -quit)
    [ -n "$file" ] && [ ! -e "$target" ] || return 0
    xz -dcf "$file" >"$target"
    for needed in $(modinfo -F depends "$(realpath "$file")" | tr , ' '); do add_module "$needed"; done
    echo "$1" >>"$work/initrd/order"
}

mkdir -p "$work"/initrd/{bin,modules,new}
cp "$ROOT/bin/busybox" "$work/initrd/bin/busybox"
touch "$work/initrd/order"
for module in virtio_pci 9pnet_virtio 9p ${SWAP:+virtio_blk} ${DISK:+virtio_blk crc32c_generic ext4}; do
    add_module "$module"
done
printf '%q ' exec "$@" >"$work/initrd/command"
cat >"$work/initrd/init" <<INIT
#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in \$(cat /order); do insmod /modules/\$module; done
options=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o \$options,ro,cache=loose root /new && mount -t 9p -o \$options folder /new/mnt || reboot -f
mount -t proc proc /new/proc; mount -t sysfs sys /new/sys; mount -t devtmpfs dev /new/dev
mkdir /new/dev/shm /new/dev/pts; ln -s /proc/self/fd /new/dev/fd; mount -t devpts pts /new/dev/pts
for place in tmp run dev/shm; do mount -t tmpfs tmpfs /new/\$place; done
mkdir /new/run/build; mount -t 9p -o \$options,ro,cache=loose build /new/run/build
[ -z "$SWAP" ] || { mkswap /new/dev/vda >/new/dev/null && swapon /new/dev/vda; }
[ -z "$DISK" ] || { mkdir /new/run/disk; mount -t ext4 \$(ls /new/dev/vd? | tail -1) /new/run/disk; chmod 777 /new/run/disk; }
stty -onlcr -echo; cp /command /bin/busybox /new/run
# Not chroot, under which the kernel refuses user namespaces.
exec switch_root /new /run/busybox sh -c 'cd /mnt
    export HOME=/tmp LANG=C.UTF-8 PATH=/run/build/bin:/run/build/workloads:/usr/sbin:/usr/bin:/sbin:/bin
    { bash /run/command 2>&1; echo \$? >$status; } | cat
    /run/busybox stty onlcr; /run/busybox reboot -f'
INIT
chmod +x "$work/initrd/init"
(cd "$work/initrd" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initrd.cpio"

if grep -q '^CONFIG_ARM64=y' "$kernel"/boot/config-*; then
    qemu=(qemu-system-aarch64 -M "virt,gic-version=3" -cpu "${CPU:-neoverse-n1}") console=ttyAMA0
else
    qemu=(qemu-system-x86_64 -cpu "${CPU:-Nehalem}") console=ttyS0
fi
if [ -n "$SWAP" ]; then
    truncate -s "$SWAP" "$work/swap"
    qemu+=(-drive "file=$work/swap,format=raw,if=virtio,cache=unsafe")
fi
if [ -n "$DISK" ]; then
    truncate -s "$DISK" "$work/disk"
    mkfs.ext4 -q -b 4096 -O ^has_journal "$work/disk"
    qemu+=(-drive "file=$work/disk,format=raw,if=virtio,cache=unsafe")
fi
timeout --foreground "$TIMEOUT" "${qemu[@]}" -accel tcg,tb-size=256 -smp "$CPUS" -m "$MEMORY" \
    -nodefaults -nic none -display none -serial stdio -no-reboot \
    -kernel "$kernel"/boot/vmlinuz-* -initrd "$work/initrd.cpio" \
    -append "console=$console loglevel=0 panic=-1 mitigations=off no_timer_check cryptomgr.notests $APPEND" \
    -virtfs "local,path=$ROOT,mount_tag=root,security_model=none,readonly=on,multidevs=remap" \
    -virtfs "local,path=$BUILD,mount_tag=build,security_model=none,readonly=on" \
    -virtfs "local,path=$folder,mount_tag=folder,security_model=none" || true
[ -s "$folder/$status" ] || { echo "vm.sh: the guest did not finish; try APPEND=loglevel=7" >&2; exit 125; }
exit "$(cat "$folder/$status")"
