# SPDX-License-Identifier: GPL-2.0
"""The setuid helpers: whom they serve, what they refuse, and that everything comes back."""

import signal

import pytest
from lab.machine import Drive, Machine
from rkt_io.host import Error, run_tool
from support import ENCLAVE_IP, HOST_IP, built
from support.guest_devices import DRIVE, DRIVE_4K, E1000E, GROUPED_DRIVES, VIRTIO, VIRTIO_PEER
from support.image import MIB, create_image, read_file
from support.launching import assert_one_line
from support.runtime import REPOSITORY

ALLOW = "/etc/rkt-io/devices.allow"
PROGRAMS = "/usr/local/bin"
POOL = "/sys/kernel/mm/hugepages/hugepages-2048kB"
DEVICES = (DRIVE, DRIVE_4K, *GROUPED_DRIVES, E1000E, VIRTIO)
ADDRESSES = " ".join(device.address for device in DEVICES)
ONE_CPU = ("--cpus", "1", "--memory", "128M")
BUS_MASTER = 4


def pci(device):
    return f"pci:{device.address}"


def sysfs(device):
    return f"/sys/bus/pci/devices/{device.address}"


class Host:
    """The guest as its administrator sees it. Each change is undone after the test."""

    def __init__(self, guest, image):
        self.guest, self.image, self.undo = guest, image, []
        guest.load(DRIVE, image)
        self.change(
            "mkdir -p /etc/rkt-io; cp -a /etc/rkt-io /tmp/etc",
            "rm -r /etc/rkt-io; mv /tmp/etc /etc/rkt-io",
        )
        self.allow(f"alice {ADDRESSES} memory=256M {'' if guest.machine.iommu else 'no-iommu'}")
        self.before = self.state()

    def change(self, script, undo):
        self.guest.sh(script)
        self.undo.append(undo)

    def close(self):
        self.guest.kill_all()
        self.await_return()
        self.guest.sh("\n".join(reversed(self.undo)))

    def allow(self, text):
        self.guest.sh(f'printf "%s\\n" "$1" >{ALLOW}', text)

    def state(self):
        """Each device's driver, and the hugepages."""
        files = " ".join(f"{sysfs(device)}/driver_override" for device in DEVICES)
        links = " ".join(f"{sysfs(device)}/driver" for device in DEVICES)
        return self.guest.sh(f"readlink {links} || true; grep . {files} {POOL}/*_hugepages")

    def pages_in_use(self):
        total, free = self.guest.sh(f"cat {POOL}/nr_hugepages {POOL}/free_hugepages").split()
        return int(total) - int(free)

    def until(self, condition):
        self.guest.run("sh", "-c", f"until {condition}; do sleep 0.1; done", timeout=60).check()

    def await_return(self):
        self.until("! /busybox/pidof rkt-io-userpci")

    def supervisor(self):
        return int(self.guest.sh("/busybox/pidof rkt-io-userpci"))

    def run(self, *program, root=DRIVE, options=(), user="alice"):
        options = (*ONE_CPU, *options)
        return self.guest.run_enclave(pci(root), *program, options=options, user=user)

    def refuses(self, *words, **settings):
        before = self.state()
        assert_one_line(self.run("true", **settings), *words)
        assert self.state() == before

    def start(self):
        script = "echo unsynced >/file; echo ready; read -r line; echo $line"
        process = self.guest.start_enclave(pci(DRIVE), "sh", "-c", script, options=ONE_CPU)
        process.wait_for("ready")
        return process

    def borrower(self):
        path = f"{PROGRAMS}/borrower"
        return self.guest.put(path, built("tests/guest/borrower-glibc"), mode=0o755)

    def borrow(self, device, pages=3):
        command = (self.borrower(), "rkt-io-userpci", pages, device.address)
        process = self.guest.start(*command, user="alice")
        process.wait_for("lent")
        return process

    def masters_bus(self, device):
        return bool(int(self.guest.sh(f"od -An -tu1 -j4 -N1 {sysfs(device)}/config")) & BUS_MASTER)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return create_image(tmp_path_factory.mktemp("small") / "img", ["busybox"], free_size=MIB)


@pytest.fixture
def host(guest, small):
    made = Host(guest, small)
    yield made
    made.close()


@pytest.fixture
def bare_host(guest_without_iommu, small):
    made = Host(guest_without_iommu, small)
    yield made
    made.close()


@pytest.mark.short
def test_a_user_runs_from_a_real_drive_beside_an_image_file(host):
    guest = host.guest
    image = guest.put("/home/alice/small.img", host.image, user="alice")
    script = "echo real >/data/f; echo soft >/f; read -r a </data/f; read -r b </f; echo $a $b"
    options = (*ONE_CPU, "--disk", f"{pci(DRIVE)},at=/data")
    result = guest.run_enclave(image, "sh", "-c", script, options=options).check()
    assert (result.stdout, result.stderr) == ("real soft\n", "")
    assert host.state() == host.before
    assert read_file(guest.drive_file(DRIVE), "/f") == b"real\n"


def test_root_needs_neither_the_list_nor_setuid(host):
    host.change(f"rm {ALLOW}; chmod u-s {PROGRAMS}/*", f"chmod u+s {PROGRAMS}/rkt-io-[uv]*")
    assert host.run("echo", "hello", user="root").check().stdout == "hello\n"
    host.refuses("not setuid root", "make install-setuid")


def test_only_the_explicit_steps_of_install_set_the_setuid_bit(host, tmp_path):
    def setuid_after(target):
        make = f"make -s -f tools/install.mk B=/usr/local BIN={PROGRAMS} LIB=/usr/local/lib/rkt-io"
        products = f'PRODUCTS="$(echo {PROGRAMS}/rkt-io-* /usr/local/lib/rkt-io/init.cpio.zst)"'
        host.guest.sh(f"cd /tmp/source; {make} {products} PREFIX=/tmp/prefix {target}")
        return host.guest.sh("find /tmp/prefix -perm -4000 -user 0 -printf '%f\n' | sort").split()

    # Dated long ago, so that make finds what is installed in the guest up to date.
    run_tool("tar", "-C", REPOSITORY, "--mtime=@1000", "-cf", tmp_path / "tar", "docs", "tools")
    host.guest.put("/tmp/source/tar", tmp_path / "tar")
    host.guest.sh("cd /tmp/source; tar -xf tar")
    assert setuid_after("install-setuid-no-iommu") == ["rkt-io-userpci", "rkt-io-virt2phys"]
    assert setuid_after("install-setuid") == ["rkt-io-userpci"]
    assert setuid_after("install-setuid-xdp") == ["rkt-io-xdp"]
    assert setuid_after("install") == []


def test_the_list_names_users_and_devices(host):
    host.allow(f"alice {DRIVE_4K.address} memory=1G\n@bob {DRIVE.address} memory=1G")
    host.refuses(f"user 1000 may not use {DRIVE.address}", ALLOW)
    assert host.run("echo", "hello", user="bob").check().stdout == "hello\n"


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (f"rm {ALLOW}", "No such file"),
        (f"chown alice {ALLOW}", f"others than root can change {ALLOW};"),
        (f"chmod g+w {ALLOW}", f"others than root can change {ALLOW};"),
        ("chmod o+w /etc/rkt-io", "can change /etc/rkt-io;"),
        (f"mv {ALLOW} {ALLOW}.real; ln -s {ALLOW}.real {ALLOW}", "the plain file"),
        (f"sed -i '1i bob everything' {ALLOW}", "line 1: everything: expected an address"),
    ],
    ids=["missing", "owner", "mode", "folder", "link", "mistake"],
)
def test_an_unsound_list_serves_nobody(host, damage, cause):
    host.guest.sh(damage)
    host.refuses(cause)


def test_memory_is_counted_over_all_runs_of_a_user(host):
    host.allow(f"alice {ADDRESSES} memory=2M")
    host.refuses("user 1000 may have 2;", "memory=")
    host.allow(f"alice {ADDRESSES} memory=64M")
    with host.borrow(DRIVE_4K, pages=31):
        assert host.pages_in_use() == 31
        host.refuses("the other runs of user 1000 leave 2;")


def test_more_memory_than_the_host_has(host):
    host.allow(f"alice {ADDRESSES} memory=4G")
    with pytest.raises(Error, match="cannot spare 2048 hugepages"):
        host.borrow(DRIVE, pages=2048)
    assert host.state() == host.before


@pytest.mark.short
def test_a_mounted_disk_is_refused(host):
    node = host.guest.block_device(DRIVE)
    host.change(f"/busybox/modprobe -a crc32c_generic ext4; mount {node} /mnt", "umount /mnt")
    for user in ("alice", "root"):
        host.refuses(f"{DRIVE.address} is {node}, which is mounted", user=user)


def test_a_disk_with_a_mounted_partition_is_refused(host, tmp_path):
    content = host.image.read_bytes()
    sectors = (number.to_bytes(4, "little") for number in (MIB // 512, len(content) // 512))
    entry = b"\0\0\0\0\x83\0\0\0" + b"".join(sectors)
    table = (bytes(446) + entry).ljust(510, b"\0") + b"\x55\xaa"
    (disk := tmp_path / "partitioned").write_bytes(table.ljust(MIB, b"\0") + content)
    host.guest.load(DRIVE, disk)
    node = host.guest.block_device(DRIVE)
    host.guest.sh(f"/busybox/modprobe -a crc32c_generic ext4; blockdev --rereadpt {node}")
    host.change(f"mount {node}p1 /mnt", "umount /mnt")
    host.refuses(f"{node}, which is mounted")


HOLD = "import fcntl, os, socket, sys; fd = os.open(sys.argv[1], os.O_RDONLY); {}"
# The descriptor stays open, in a message that nobody has received.
HIDE = "a, b = socket.socketpair(); socket.send_fds(a, [b'x'], [fd]); os.close(fd)"


@pytest.mark.parametrize(
    ("node", "then", "who"),
    [
        ("$0", "pass", "process {pid}"),
        ("/dev/other-name", "pass", "process {pid}"),
        ("/dev/ng${0#/dev/nvme}", "pass", "process {pid}"),
        ("$0", f"fcntl.flock(fd, fcntl.LOCK_SH); {HIDE}", "a program that has locked it"),
    ],
    ids=["open", "other-node", "raw-commands", "locked"],
)
def test_a_disk_that_a_program_has_open_is_refused(host, node, then, who):
    disk = host.guest.block_device(DRIVE)
    host.change(f"cp -a {disk} /dev/other-name", "rm /dev/other-name")
    script = HOLD.format(then) + "; print('held', flush=True); input()"
    holder = host.guest.start("sh", "-c", f'exec python3 -I -S -c "$1" {node}', disk, script)
    holder.wait_for("held")
    host.refuses(f"{disk}, which {who.format(pid=holder.pid)} has open", user="root")


def test_a_user_without_access_cannot_keep_a_disk_from_being_lent(host):
    script = "import os, sys; os.open(sys.argv[1], os.O_PATH); print('held', flush=True); input()"
    disk = host.guest.block_device(DRIVE)
    host.guest.start("python3", "-I", "-S", "-c", script, disk, user="bob").wait_for("held")
    host.run("true").check()


def test_a_disk_under_a_loop_device_is_refused(host):
    disk = host.guest.block_device(DRIVE)
    host.change(f"/busybox/modprobe loop; losetup /dev/loop0 {disk}", "losetup -d /dev/loop0")
    host.refuses(f"{disk}, which /dev/loop0 has open")


class MultipathDrive(Drive):
    def arguments(self, folder):
        return ["-device", "nvme-subsys,id=subsystem", *super().arguments(folder)]


def test_a_mounted_multipath_disk_is_refused(boot, small):
    """Its block device is not below the controller, as with most drives for servers."""
    drive = MultipathDrive("multipath", DRIVE.address, properties=(("subsys", "subsystem"),))
    second = Drive(
        "second", DRIVE_4K.address, (), (("subsys", "subsystem"), ("serial", drive.name))
    )
    guest = boot(Machine(drives=(drive, second), memory=512 * MIB))
    guest.load(drive, small)
    guest.sh("PATH=/busybox; rmmod nvme nvme_core; insmod /modules/*/nvme_core.ko multipath=1")
    guest.sh("/busybox/modprobe -a nvme crc32c_generic ext4")
    guest.sh("until [ $(ls -d /sys/block/nvme*c*n1 | wc -l) = 2 ]; do sleep 0.1; done")
    node = guest.sh("ls /dev/nvme?n1").strip()
    guest.sh(f"mount {node} /mnt")
    result = guest.run_enclave(pci(drive), "true", user="root")
    assert_one_line(result, f"{node}, which is mounted")
    guest.sh("umount /mnt")
    script = ("sh", "-c", "echo ready; read -r line")
    enclave = guest.start_enclave(pci(drive), *script, options=ONE_CPU, user="root")
    enclave.wait_for("ready")
    # The disk is still there, through its second controller.
    assert "busy" in guest.run("mount", "-o", "ro,noload", node, "/mnt", user="root").stderr
    assert_one_line(guest.run_enclave(pci(second), "true", user="root"), "otherwise in use")
    enclave.wait(stdin=b"\n").check()
    guest.sh(f"mount {node} /mnt")
    guest.close()


@pytest.mark.parametrize("card", [E1000E, VIRTIO], ids=lambda card: card.name)
def test_a_card_that_is_up_is_refused(host, card):
    name = host.guest.interface(card)
    host.change(f"ip link set {name} up", f"ip link set {name} down")
    host.refuses(f"{name}, which is up", f"ip link set {name} down", options=("--net", pci(card)))


def test_a_card_in_another_network_namespace_is_refused(host):
    name = host.guest.interface(E1000E)
    host.change(
        f"ip netns add away; ip link set {name} netns away",
        f"ip -n away link set {name} netns 1; ip netns delete away",
    )
    host.refuses("another network namespace", options=("--net", pci(E1000E)))


def test_an_iommu_group_goes_as_a_whole(host):
    first, second = GROUPED_DRIVES
    host.refuses(f"shares its IOMMU group with {second.address}", "driver nvme", root=first)
    for drive in GROUPED_DRIVES:
        host.guest.load(drive, host.image)
    host.run("true", root=first, options=("--disk", f"{pci(second)},at=/data")).check()
    assert host.state() == host.before


def test_devices_of_the_wrong_kind_or_given_twice(host):
    host.refuses("is not an NVMe drive", root=E1000E)
    host.refuses("is not an Ethernet card", options=("--net", pci(DRIVE_4K)))
    host.refuses("is given twice", options=("--disk", f"pci:{DRIVE.address[5:]},at=/data"))
    host.allow("alice 00:00.0 memory=1G")
    with pytest.raises(Error, match="neither an NVMe drive nor an Ethernet card"):
        host.borrow(Drive("host-bridge", "0000:00:00.0"))


def test_a_device_serves_one_run(host):
    with host.borrow(DRIVE):
        host.refuses(f"{DRIVE.address} is in use by another run")


def test_a_failure_in_the_enclave_gives_everything_back(host, tmp_path):
    host.guest.load(DRIVE, None)
    host.refuses(f"{pci(DRIVE)} is not an ext4 image")
    (header := tmp_path / "header").write_bytes(b"LUKS\xba\xbe")
    host.guest.load(DRIVE, header)
    host.refuses(f"{pci(DRIVE)} is encrypted; pass --key-file")


def test_a_device_without_a_driver_is_left_so(host):
    host.change(
        f"echo {DRIVE.address} >{sysfs(DRIVE)}/driver/unbind",
        f"echo {DRIVE.address} >/sys/bus/pci/drivers_probe",
    )
    before = host.state()
    host.run("true").check()
    assert host.state() == before


def check_recovery(host):
    process = host.start()
    assert host.guest.driver(DRIVE) == ("vfio-pci" if host.guest.machine.iommu else None)
    assert host.pages_in_use() > 0
    process.send_signal(signal.SIGKILL, group=True)
    assert process.wait().status == -signal.SIGKILL
    host.await_return()
    assert host.state() == host.before
    host.guest.sh(f"head -c 4096 {host.guest.block_device(DRIVE)} >/dev/null")
    assert host.run("echo", "again").check().stdout == "again\n"


@pytest.mark.short
def test_recovery_after_sigkill(host):
    check_recovery(host)


def test_reserved_hugepages_are_used_first_and_stay_reserved(host):
    host.change(f"echo 2 >{POOL}/nr_hugepages", f"echo 0 >{POOL}/nr_hugepages")
    before = host.state()
    with host.borrow(DRIVE, pages=3):
        assert host.guest.read(f"{POOL}/surplus_hugepages") == "1\n"
    host.await_return()
    assert host.state() == before


def test_the_caller_cannot_signal_the_supervisor(host):
    process = host.start()
    supervisor = host.supervisor()
    for name in ("KILL", "STOP", "TERM", "CONT"):
        result = host.guest.run("/busybox/kill", f"-{name}", supervisor, user="alice")
        assert "Operation not permitted" in result.stderr
    assert "Uid:\t0\t0\t0\t0\n" in host.guest.read(f"/proc/{supervisor}/status")
    group, session = host.guest.read(f"/proc/{supervisor}/stat").split()[4:6]
    assert int(group) == int(session) == supervisor
    assert process.wait(stdin=b"alive\n").check().stdout == "ready\nalive\n"


def test_the_supervisor_inherits_no_limit_descriptor_or_control_group(host):
    group = "/sys/fs/cgroup/alice"
    host.change(
        f"mount -t cgroup2 none /sys/fs/cgroup; mkdir {group}; chown -R alice {group}",
        f"rmdir {group}; umount /sys/fs/cgroup",
    )
    script = 'read -r _; ulimit -t 100; ulimit -f 1; exec "$@" 9</etc/passwd'
    command = (host.borrower(), "rkt-io-userpci", 3, DRIVE.address)
    process = host.guest.start("sh", "-c", script, "sh", *command, user="alice")
    host.guest.sh(f"echo {process.pid} >{group}/cgroup.procs")
    process.write(b"\n")
    process.wait_for("lent")
    folder = f"/proc/{host.supervisor()}"
    limits = host.guest.sh(f"grep -E 'cpu time|file size +unlimited' {folder}/limits")
    assert limits.count("unlimited") == 4
    assert "/etc/passwd" not in host.guest.sh(f"ls -l {folder}/fd")
    host.guest.sh(f"echo 1 >{group}/cgroup.kill", user="alice")
    assert process.wait().status == -signal.SIGKILL
    host.await_return()
    assert host.state() == host.before


def test_bus_mastering_stops_first_and_the_pages_go_last(host):
    process = host.borrow(DRIVE)
    assert host.masters_bus(DRIVE)
    process.write(b"\n")
    host.until(f"[ $(($(od -An -tu1 -j4 -N1 {sysfs(DRIVE)}/config) & {BUS_MASTER})) = 0 ]")
    assert (host.guest.driver(DRIVE), host.pages_in_use()) == ("vfio-pci", 3)
    process.write(b"\n")
    host.await_return()
    assert host.state() == host.before
    process.wait().check()


def test_without_an_iommu_a_run_works_and_recovers(bare_host):
    result = bare_host.run("sh", "-c", "echo bare >/f", options=("--verbose",)).check()
    assert "without an IOMMU" in result.stderr
    assert read_file(bare_host.guest.drive_file(DRIVE), "/f") == b"bare\n"
    check_recovery(bare_host)


def test_without_an_iommu_a_card_works(bare_host):
    peer = bare_host.guest.interface(VIRTIO_PEER)
    bare_host.change(
        f"ip address add {HOST_IP}/24 dev {peer}; ip link set {peer} up",
        f"ip link set {peer} down; ip address flush dev {peer}",
    )
    options = ("--net", pci(VIRTIO), "--ip", f"{ENCLAVE_IP}/24")
    bare_host.run("ping", "-c1", "-W30", HOST_IP, options=options).check()
    assert bare_host.state() == bare_host.before


def test_without_an_iommu_the_window_is_found_among_scattered_pages(bare_host):
    """Every other page of the pool is held, so the free ones are not contiguous."""
    holder = (
        "import mmap, os; fd = os.memfd_create('', os.MFD_HUGETLB); os.ftruncate(fd, 32 << 21)\n"
        "pages = mmap.mmap(fd, 0, mmap.MAP_SHARED | mmap.MAP_POPULATE)\n"
        "for page in range(0, 32, 2): pages.madvise(mmap.MADV_REMOVE, page << 21, 1 << 21)\n"
        "print('held', flush=True); input()"
    )
    bare_host.change(f"echo 32 >{POOL}/nr_hugepages", f"echo 0 >{POOL}/nr_hugepages")
    bare_host.guest.start("python3", "-I", "-S", "-c", holder).wait_for("held")
    with bare_host.borrow(DRIVE):
        assert bare_host.pages_in_use() == 16 + 3
    assert bare_host.run("echo", "found").check().stdout == "found\n"


def test_without_an_iommu_each_step_of_opting_in_is_needed(bare_host):
    helper = f"{PROGRAMS}/rkt-io-virt2phys"
    bare_host.change(f"chmod u-s {helper}", f"chmod u+s {helper}")
    bare_host.refuses("rkt-io-virt2phys is not setuid root", "make install-setuid-no-iommu")
    bare_host.allow(f"alice {DRIVE_4K.address} memory=1G no-iommu\nalice {ADDRESSES} memory=1G")
    bare_host.refuses("as good as root", "no-iommu to line 2")


def test_without_an_iommu_root_must_opt_in_too(bare_host):
    line = f"root {DRIVE.address} memory=256M no-iommu"
    bare_host.refuses("has no IOMMU", f"add `{line}`", user="root")
    bare_host.guest.sh(f"rm {ALLOW}")
    bare_host.refuses("has no IOMMU", f"add `{line}`", user="root")
    bare_host.allow(line)
    bare_host.run("true", user="root").check()


def test_without_an_iommu_the_pages_are_pinned(bare_host):
    with bare_host.borrow(DRIVE, pages=3):
        status = bare_host.guest.read(f"/proc/{bare_host.supervisor()}/status")
    assert f"VmPin: {3 * 2048} kB" in " ".join(status.split())
    bare_host.await_return()
    assert bare_host.state() == bare_host.before


def test_without_an_iommu_something_must_reset_the_device(bare_host):
    """QEMU's virtio card has no reset, so only its driver makes it forget its rings."""
    bare_host.change(
        f"echo {VIRTIO.address} >{sysfs(VIRTIO)}/driver/unbind",
        f"echo {VIRTIO.address} >/sys/bus/pci/drivers_probe",
    )
    bare_host.refuses(f"{VIRTIO.address} has no reset", options=("--net", pci(VIRTIO)))


def test_virt2phys_serves_only_listed_users_and_real_windows(bare_host):
    def answer(user):
        script = "exec borrower rkt-io-virt2phys 0 3</etc/passwd"
        return bare_host.guest.run("sh", "-c", script, user=user).stdout

    bare_host.borrower()
    bare_host.allow(f"alice {ADDRESSES} memory=1G no-iommu\nbob {ADDRESSES} memory=1G")
    assert "may not learn physical addresses" in answer("bob")
    assert "only a DMA window from rkt-io-userpci" in answer("alice")
