# SPDX-License-Identifier: GPL-2.0
"""The guest's kernel and root file system. All else is the host's /usr, read-only."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from rkt_io.host import Error, find_program
from support.image import Tree
from support.runtime import BUILD

HERE = Path(__file__).parent
# What `make install` wrote for the prefix /usr/local.
INSTALLED = BUILD / "guest/usr/local"

USERS = {"root": 0, "alice": 1000, "bob": 1001, "nobody": 65534}
MODULES = (
    *("virtio_pci", "virtio_console", "9pnet_virtio", "9p"),
    *("vfio_iommu_type1", "vfio_pci", "crct10dif_generic", "crc64_rocksoft_generic", "nvme"),
    *("e1000e", "virtio_net"),
)
# For /busybox/modprobe, in the tests that need them.
OPTIONAL_MODULES = (
    *("crc32c_generic", "ext4", "loop", "tun"),
    *("dm_crypt", "dm_integrity", "dm_verity", "ecb", "xts", "authenc", "aegis128"),
    *("overlay", "veth", "sch_ingress", "cls_u32", "act_mirred"),
)


def kernel_tree() -> Path:
    if not (tree := os.environ.get("RKT_IO_GUEST_KERNEL")):
        raise Error("the guest has no kernel; run these tests with `make check-devices`")
    return Path(tree)


def kernel_image() -> Path:
    return next(kernel_tree().glob("boot/vmlinuz-*"))


def add_modules(tree: Tree) -> None:
    folder = next(kernel_tree().glob("lib/modules/*"))
    paths = {path.stem.replace("-", "_"): path for path in folder.rglob("*.ko")}
    needs: dict[str, list[str]] = {}

    def add(name: str) -> None:
        if name in needs:
            return
        content = paths[name].read_bytes()
        listed = re.search(rb"\0depends=([^\0]*)", content)
        direct = re.findall(r"\w+", listed[1].decode().replace("-", "_")) if listed else []
        for other in direct:
            add(other)
        # modprobe loads a module's list from the end.
        order = [each for other in direct for each in (*reversed(needs[other]), other)]
        needs[name] = list(reversed(dict.fromkeys(order)))
        tree.add(f"/modules/{folder.name}/{name}.ko", content)

    for name in (*MODULES, *OPTIONAL_MODULES):
        add(name)
    lines = (f"{name}.ko:{''.join(f' {each}.ko' for each in needs[name])}\n" for name in needs)
    tree.add(f"/modules/{folder.name}/modules.dep", "".join(lines).encode())
    tree.add("/etc/modules", "\n".join(MODULES).encode())


def create_initramfs(archive: Path) -> Path:
    if not INSTALLED.exists():
        raise Error(f"{INSTALLED} does not exist; run these tests with `make check-devices`")
    with tempfile.TemporaryDirectory(dir=archive.parent) as folder:
        tree = Tree(Path(folder, "root"))
        tree.add("/init", (HERE / "init.sh").read_bytes())
        tree.add("/agent.py", HERE / "agent.py")
        tree.add("/busybox/busybox", find_program("busybox"))
        tree.add("/local", INSTALLED)
        users = (f"{name}:x:{id}:{id}::/home/{name}:/bin/sh\n" for name, id in USERS.items())
        tree.add("/etc/passwd", "".join(users).encode())
        tree.add("/etc/group", "".join(f"{name}:x:{id}:\n" for name, id in USERS.items()).encode())
        add_modules(tree)
        shutil.rmtree(tree.root / "bin")
        paths = sorted(tree.root.rglob("*"))
        # Whatever the umask was.
        for path in paths:
            if not path.is_symlink():
                path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
        with archive.open("wb") as file:
            subprocess.run(
                [find_program("cpio"), "--quiet", "-0", "-o", "-H", "newc", "-R", "0:0"],
                input=b"".join(bytes(path.relative_to(tree.root)) + b"\0" for path in paths),
                stdout=file,
                cwd=tree.root,
                check=True,
            )
    return archive
