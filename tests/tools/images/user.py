# SPDX-License-Identifier: GPL-2.0
"""Running the commands as somebody without privileges."""

import json
import os
import tempfile
import time
from pathlib import Path

from rkt_io.images.files import file_system_type
from support.fresh_format import FreshDisk, flip
from support.image import check_image
from support.luks import decrypt_image
from support.process import Process
from support.runtime import SGX_MODE

NOBODY = 65534
ODD_NAMES = ("a b", "a,b", "a:b", "q\"uo'te", "new\nline", "é ü", "-n", "$(x)", "\udcff", "a\\n")


class User:
    """Root plays nobody. Commands run in `folder`, with `temporary` as their TMPDIR."""

    def __init__(self, parent, prefix, drop_root=True):
        self._made = tempfile.TemporaryDirectory(dir=parent)
        Path(self._made.name).chmod(0o755)
        self.folder, self.temporary = (Path(self._made.name, name) for name in ("work", "tmp"))
        self.bin = prefix / "bin"
        self._drops = drop_root and not os.getuid()
        self.uid = NOBODY if self._drops else os.getuid()
        for folder in (self.folder, self.temporary):
            folder.mkdir()
            self.own(folder)
        self.variables = {"PATH": "/usr/bin:/bin", "TMPDIR": str(self.temporary), "LC_ALL": "C"}
        for name in ("DEBIAN_MIRROR", "http_proxy", "https_proxy"):
            if name in os.environ:
                self.variables[name] = os.environ[name]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._made.cleanup()

    def __truediv__(self, name):
        return self.folder / name

    def own(self, top):
        if self._drops:
            for path in (top, *top.rglob("*")):
                os.lchown(path, NOBODY, NOBODY)

    def write(self, name, content, mode=0o644):
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.own(self / Path(name).parts[0])
        path.chmod(mode)
        return path

    def start(self, *command):
        drop = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
        return Process((*drop * self._drops, *command), cwd=self.folder, env=self.variables)

    def start_image(self, *words):
        return self.start(self.bin / "rkt-io", "image", *words)

    def attempt(self, *words, stdin=None, timeout=120):
        with self.start_image(*words) as process:
            return process.wait(timeout, stdin)

    def image(self, *words, **settings):
        return self.attempt(*words, **settings).check()

    def start_run(self, *words):
        return self.start(self.bin / "rkt-io-run", "--sgx", SGX_MODE, *words)

    def run(self, *words):
        with self.start_run(*words) as process:
            return process.wait()

    def names(self):
        return sorted(path for top in (self.folder, self.temporary) for path in top.rglob("*"))

    @property
    def temporary_is_in_memory(self):
        return file_system_type(self.temporary) == "tmpfs"

    def watch_temporary(self):
        """Returns a function that says whether anything has been made in TMPDIR."""
        os.utime(self.temporary, (0, 0))
        return lambda: self.temporary.stat().st_mtime != 0

    def refused(self, words, *causes, status=1, **settings):
        """The command must fail with one line, and leave no new file."""
        before = self.names()
        result = self.attempt(*words, **settings)
        lines = [line for line in result.stderr.splitlines() if not line.startswith("[")]
        assert (result.status, len(lines)) == (status, 1), result
        assert lines[0].startswith("rkt-io: ") and all(each in lines[0] for each in causes), result
        assert self.names() == before

    def listing(self, image, *options, path="/"):
        entries = json.loads(self.image("ls", image, *options, "-R", "--json", path).stdout)
        return {entry["path"]: entry for entry in entries}

    def read(self, image, path, *options):
        return self.image("get", *options, image, path, "-").stdout_bytes

    def fresh_state(self, image, key_file):
        return FreshDisk(self / image, self / key_file)

    def flip(self, image, place):
        flip(self / image, place)

    def check(self, image, key_file=None):
        """By e2fsck, after other code than ours has decrypted it. Returns the plain image."""
        plain = self / image
        if key_file:
            plain = decrypt_image(plain, self.folder.parent / "plain.img", self / key_file)
        check_image(plain)
        return plain


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
