# SPDX-License-Identifier: GPL-2.0
"""Images of each kind that have a folder /victim, and ways to hurt them."""

import os
import signal

from rkt_io.host import MIB, run_tool

KINDS = {
    "plain": (),
    "fresh": ("--encrypt", "--key-file", "key"),
    "xts": ("--encrypt=xts", "--key-file", "key"),
    "integrity": ("--encrypt", "--integrity", "--key-file", "key"),
}
SECRET = b"the secret of this image\n"
# Through the page cache of the raw device, as a stray write would.
SCRIBBLE = "echo scribble | dd of=/dev/image bs=4096 seek={} conv=sync,fsync"


class Victim:
    """An image with busybox, /kept and /victim/file."""

    def __init__(self, user, kind, name="a.img"):
        self.user, self.name, self.path = user, name, user / name
        self.key = KINDS[kind][-2:]
        user.write("top/kept", SECRET)
        user.write("top/victim/file", SECRET * 1000)
        sources = ("--from-dir", "top", "--program", "busybox")
        user.image("create", name, "--size", "48M", *sources, *KINDS[kind])

    def words(self, command, *words):
        return (command, self.name, *self.key, *words)

    def shell(self, script, *options):
        return self.user.run(*self.key, *options, self.name, "sh", "-c", script)

    def as_disk(self, settings):
        return ",".join((self.name, settings, *["key-file=key"] * bool(self.key)))

    def raw_shell(self, script):
        """With the decrypted image as /dev/image."""
        if not (self.user / "shell.img").exists():
            self.user.image("create", "shell.img", "--program", "busybox")
        disk = self.as_disk("at=/dev/image,raw")
        return self.user.run("--disk", disk, "shell.img", "sh", "-ec", script).check()

    def block_of(self, path):
        plain = self.user.folder.parent / "start.img"
        plain.write_bytes(self.raw_shell(f"head -c {16 * MIB} /dev/image").stdout_bytes)
        os.truncate(plain, 48 * MIB)
        return int(run_tool("debugfs", "-c", "-R", f"bmap {path} 0", plain))

    def damage(self):
        self.raw_shell(SCRIBBLE.format(self.block_of("/victim")))

    def forge(self, block):
        """For an image with integrity tags."""
        before = self.path.read_bytes()
        self.raw_shell(f"dd if=/dev/image of=/dev/image bs=4096 skip={block} seek={block} count=1")
        # Of what a new nonce has changed, the sector lies last, behind the journal and its tag.
        after = self.path.read_bytes()
        starts = range(0, len(after), 4096)
        at = max(at for at in starts if after[at : at + 99] != before[at : at + 99])
        with self.path.open("r+b") as file:
            os.pwrite(file.fileno(), b"forged", at)

    def crash(self):
        """Leaves /late only in the journal."""
        script = "echo late | dd of=/late conv=fsync 2>/dev/null; echo ready; read _"
        with self.user.start_run(*self.key, self.name, "sh", "-c", script) as running:
            running.wait_for("ready")
            running.send_signal(signal.SIGKILL)
            running.wait()
