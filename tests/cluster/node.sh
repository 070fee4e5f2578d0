#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Usage: node.sh INTERFACE ADDRESS GATEWAY DRIVE
# Makes the guest a node, from the files in /etc/kubernetes, and runs until it is killed.
set -eu

/busybox/modprobe -a crc32c_generic ext4 overlay veth tun
ip address add "$2" dev "$1"
ip link set "$1" up
ip route add default via "$3"
hostname node
mkdir -p /var/lib /etc/cni/net.d
ln -s /run /var/run
mkfs.ext4 -q -E lazy_itable_init=1,lazy_journal_init=1,nodiscard "$4"
mount -o noinit_itable "$4" /var/lib
mkdir -p /var/lib/volumes/0 /var/lib/volumes/1 /var/lib/volumes/2
mount -t cgroup2 cgroup2 /sys/fs/cgroup
# What udev and systemd would have done.
chmod 666 /dev/net/tun
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
printf '127.0.0.1 localhost node\n' >/etc/hosts
touch /etc/resolv.conf
ln -s /etc/kubernetes/network.conflist /etc/cni/net.d/

# A runtime cannot pivot away from the initramfs itself, only from a mount on top of it.
exec unshare --mount sh -ec '
	mount --rbind / /mnt
	cd /mnt
	mount --move . /
	exec chroot . sh -ec "
		mount --make-rshared /
		containerd --config /etc/kubernetes/containerd.toml >/host/containerd.log 2>&1 &
		until [ -S /run/containerd/containerd.sock ]; do sleep 0.2; done
		echo started
		exec /etc/kubernetes/kubelet --config /etc/kubernetes/kubelet.json \\
			--kubeconfig /etc/kubernetes/kubeconfig >/host/kubelet.log 2>&1
	"'
