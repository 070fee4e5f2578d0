# SPDX-License-Identifier: GPL-2.0
"""`make demo`: runs Debian's fio, iperf3 and redis-server in the enclave, from an encrypted image.

It prints the commands as a user would type them, and checks each result. Its network is a namespace
of its own, so it does not touch the machine's.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from rkt_io.host import Argument, Error, run_tool
from support.image import MIB, check_image, read_file
from support.luks import decrypt_image
from support.netns import TUN_DEVICE, Namespace
from support.process import Result
from support.runtime import BUILD, SGX_MODE, Enclave

HOST_IP, ENCLAVE_IP = "192.0.2.1", "192.0.2.2"
TAP = f"--net tap:tap0 --ip {ENCLAVE_IP}/24"
SECRET = "attack at dawn"


@dataclass
class Demo:
    image: Path
    key_file: Path
    namespace: Namespace

    def create(self) -> None:
        options = "--program fio --program iperf3 --program redis-server --size 256M --encrypt"
        print(f"\n$ rkt-io image create disk.img {options} --key-file key", flush=True)
        files = (self.image, "--key-file", self.key_file)
        run_tool(BUILD / "bin/rkt-io", "image", "create", *files, *options.split())

    def start(self, command: str, network: str = "") -> Enclave:
        options: list[Argument] = ["--key-file", self.key_file, *network.split()]
        print("\n$ rkt-io-run --key-file key", *network.split(), "disk.img", command, flush=True)
        return Enclave(self.image, *command.split(), options=options, namespace=self.namespace)

    def fio(self) -> None:
        with self.start(
            "fio --name=demo --thread --size=64m --bs=128k --rw=write --direct=1"
            " --ioengine=libaio --iodepth=8 --verify=crc32c --output-format=json"
        ) as enclave:
            result = enclave.wait().check()
        job = json.loads(result.stdout)["jobs"][0]
        if job["error"] or job["read"]["io_bytes"] != 64 * MIB:
            raise Error(f"fio did not read back all that it wrote:\n{result.stdout}")
        written, read = (job[way]["bw_bytes"] / MIB for way in ("write", "read"))
        report(f"wrote 64 MiB at {written:.0f} MiB/s, and verified it at {read:.0f} MiB/s", result)

    def iperf3(self) -> None:
        with self.start("iperf3 --server --one-off --forceflush", TAP) as enclave:
            enclave.wait_for("Server listening")
            output = self.namespace.run("iperf3", "--client", ENCLAVE_IP, "--time=2", "--json")
            result = enclave.wait().check()
        rate = json.loads(output)["end"]["sum_received"]["bits_per_second"]
        report(f"received {rate / 1e9:.1f} Gbit/s", result)

    def redis(self) -> None:
        with self.start("redis-server --protected-mode no --dir /root", "-p 6379:6379") as enclave:
            enclave.wait_for("Ready to accept connections")
            output = self.namespace.run(
                *("redis-benchmark", "-n", "50000", "-t", "set,get", "--csv")
            )
            self.namespace.run("redis-cli", "set", "secret", SECRET)
            self.namespace.run("redis-cli", "shutdown", "save")
            result = enclave.wait().check()
        rows = [line.replace('"', "").split(",") for line in output.splitlines()[1:]]
        rates = " and ".join(f"{float(row[1]):.0f} {row[0]}/s" for row in rows)
        report(f"served {rates}, and saved a secret", result)

    def inspect(self) -> None:
        """Show that what Redis saved is in the image, and cannot be read without the key."""
        if SECRET.encode() in self.image.read_bytes():
            raise Error("the secret is readable in the encrypted image")
        plain = decrypt_image(self.image, self.image.with_name("plain.img"), self.key_file)
        check_image(plain)
        if SECRET.encode() not in read_file(plain, "/root/dump.rdb"):
            raise Error("the secret did not reach the disk")
        print("\nThe image hides the secret. Decrypted with the key, it has it and passes e2fsck.")


def report(outcome: str, result: Result) -> None:
    stats, disk = result.stats, result.stats["disks"][0]
    packets = "".join(
        f"; {nic['driver']}: {nic['rx_packets']} packets in, {nic['tx_packets']} out"
        for nic in stats["nics"]
    )
    print(
        f"  {outcome}\n"
        f"  {stats['syscalls']} system calls, {stats['trapped_syscalls']} of them trapped; "
        f"{stats['enclave_exits']} enclave exits\n"
        f"  {disk['driver']} under {disk['cipher_driver']}: "
        f"{disk['reads']} reads, {disk['writes']} writes{packets}"
    )


def can_make_tap() -> bool:
    try:
        with Namespace():
            return os.access(TUN_DEVICE, os.R_OK | os.W_OK)
    except Error:
        return False


def run_demo(folder: Path) -> None:
    print("Running this machine's fio, iperf3 and redis-server from an encrypted image.")
    if SGX_MODE == "emulated":
        print("SGX is emulated, which protects nothing. RKT_IO_SGX=hardware asks for the real one.")
    with Namespace() as namespace:
        namespace.add_tap("tap0", f"{HOST_IP}/24")
        demo = Demo(folder / "disk.img", folder / "key", namespace)
        demo.create()
        demo.fio()
        demo.iperf3()
        demo.redis()
        demo.inspect()


def main() -> int:
    if os.geteuid() != 0 and not can_make_tap() and shutil.which("sudo"):
        print("This machine lets only root make a TAP, so the demo runs through sudo.", flush=True)
        settings = (f"RKT_IO_BUILD={BUILD}", f"RKT_IO_SGX={SGX_MODE}")
        return subprocess.call(["sudo", "env", *settings, sys.executable, "-B", __file__])
    try:
        with tempfile.TemporaryDirectory(prefix="demo-", dir=BUILD) as folder:
            run_demo(Path(folder))
    except (Error, OSError, subprocess.SubprocessError) as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
