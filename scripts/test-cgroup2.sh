#!/bin/sh
# Boots Debian with systemd and cgroup v2 under qemu's software emulation, and runs e2e/cgroup2 there.
# It needs root, an apt system, and the programs in bin/.
set -eu
cd "$(dirname "$0")/.."
scripts/need.sh qemu-system-x86_64 qemu-system-x86
scripts/need.sh debootstrap debootstrap
scripts/need.sh mke2fs e2fsprogs
PATH=$PATH:/usr/sbin:/sbin
cache=${ASSAY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/assay}
debian=$cache/dev/debian-bookworm

if [ ! -e "$debian.complete" ]; then
	rm -rf "$debian"
	mkdir -p "$debian"
	# Its mounts stay in a namespace of their own.
	unshare --mount debootstrap --variant=minbase --include=systemd-sysv,nftables,linux-image-amd64 bookworm "$debian" >&2
	touch "$debian.complete"
fi

work=$(mktemp -d "$cache/dev/cgroup2.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
root=$work/root
cp -al "$debian" "$root"
# A minimal Debian lacks the first, and systemd hosts have the second under /run, which the lab hides.
echo '127.0.0.1 localhost' >"$root/etc/hosts"
ln -sf /run/systemd/resolve/stub-resolv.conf "$root/etc/resolv.conf"
# runc finds its libraries only where it was installed.
mkdir -p "$root$cache"
cp -al "$cache/tools" "$cache/images" "$root$cache"
cp bin/assay bin/assay-agent bin/assay-operator bin/tools/cgroup2.test "$root/usr/local/bin"
cat >"$root/etc/systemd/system/assay-test.service" <<UNIT
[Unit]
After=basic.target
Requires=basic.target
SuccessAction=poweroff
FailureAction=poweroff

[Service]
Type=oneshot
Environment="ASSAY_CACHE=$cache" HOME=/root
ExecStart=/usr/local/bin/cgroup2.test -test.v
StandardOutput=tty
TTYPath=/dev/ttyS0
UNIT
mke2fs -q -t ext4 -d "$root" "$work/disk" 20G

# With -icount the guest's clock counts instructions, a thousand million to the second, whatever the host's speed.
# That stretches every deadline alike, those of Kubernetes and MongoDB too.
timeout --foreground 3h qemu-system-x86_64 -accel tcg,tb-size=1024 -icount shift=0,sleep=off -cpu max -m 8G \
	-nodefaults -display none -no-reboot -serial stdio -nic none \
	-drive "file=$work/disk,format=raw,if=virtio,cache=unsafe" -kernel "$debian"/boot/vmlinuz-* -initrd "$debian"/boot/initrd.img-* \
	-append 'root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off systemd.unit=assay-test.service' </dev/null | tee "$work/console"

# A folder of its own, since debugfs would leave an earlier run's 'latest' in place.
saved=out/cgroup2/$(date -u +%Y%m%d-%H%M%S)
mkdir -p "$saved"
debugfs -R "rdump /out $saved" "$work/disk" 2>/dev/null
[ -z "${SUDO_UID:-}" ] || chown -hR "$SUDO_UID:$SUDO_GID" out/cgroup2
grep -q '^--- PASS: TestUnderSystemdOnCgroupV2' "$work/console" || { echo "the test did not pass; any evidence is in $saved" >&2; exit 1; }
