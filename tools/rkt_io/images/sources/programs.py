# SPDX-License-Identifier: GPL-2.0
"""--program: adds a program of the host to a tree, with its libraries, interpreter and data."""

import os
import posixpath
import re
from pathlib import Path

from ...host import Error, which
from ..tree import Node, Tree, file_node, link_node, split
from .elf import MAGIC, Elf, Linker, read_elf
from .host_files import HostFiles

# The PATH in the enclave.
PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
# A read-only run mounts something over each of these, which would hide a program there.
COVERED = ("/tmp/", "/run/", "/dev/")
# The libraries here belong together, and to all of an image's programs.
SYSTEM = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")
# Linux reads no more of a script's first line.
SHEBANG_SIZE = 256

# What a library reads at run time, by the start of its name. None of it is private to the host.
CERTIFICATES = ("/etc/ssl/certs/ca-certificates.crt", "/usr/lib/ssl/cert.pem")
TERMINALS = ("d/dumb", "l/linux", "s/screen", "v/vt100", "x/xterm", "x/xterm-256color")
LIBRARY_DATA = {
    "libc.so.6": ("/etc/protocols", "/etc/services", "/usr/lib/locale/C.utf8"),
    "libssl.so": CERTIFICATES,
    "libgnutls.so": CERTIFICATES,
    "libtinfo.so": tuple(f"/lib/terminfo/{name}" for name in TERMINALS),
}
# The folders without which an interpreter does not start, by its real path.
RUNTIMES = {
    r"(.*)/bin/(python\d\.\d+)": r"\1/lib/\2",
    r"(/usr)/bin/perl[\d.]*": r"\1/lib/x86_64-linux-gnu/perl-base",
    r"(.*(?:jdk|jre|jvm).*)/bin/java": r"\1",
}
# What is left out of those folders.
NOT_FOR_RUNNING = re.compile(r"(site|dist)-packages|test|config-\d.*|jmods|legal|man|src\.zip")


def busybox_applets(program: Path) -> list[str]:
    """The names of the commands in a busybox, found without running it.

    They are in it as one sorted list of strings, which has always had basename, cat and echo.
    """
    data = program.read_bytes()
    for match in re.finditer(rb"(?<=\0)basename\0", data):
        before = data[max(match.start() - 4096, 0) : match.start() - 1].split(b"\0")
        names = [b"basename"]
        for name in data[match.end() : match.end() + 16384].split(b"\0"):
            if name <= names[-1] or not re.fullmatch(rb"[\w.\[-]+", name):
                break
            names.append(name)
        while before and before[-1] < names[0] and re.fullmatch(rb"[\w.\[-]+", before[-1]):
            names.insert(0, before.pop())
        if b"cat" in names and b"echo" in names:
            return [name.decode() for name in names]
    return []


def locate(name: str) -> str:
    """The absolute path of a program that is given by its name or path."""
    if "/" in name:
        if not os.path.isfile(name):
            problem = "is not a file" if os.path.exists(name) else "does not exist"
            raise Error(f"the program {name} {problem}")
        if not os.access(name, os.X_OK):
            raise Error(f"the program {name} is not executable; try chmod +x")
        return os.path.join(os.getcwd(), name)
    if found := which(name):
        return str(found)
    advice = f"write ./{name}" if os.path.isfile(name) else "install it, or try --debian PACKAGE"
    raise Error(f"the program {name} is not on this host's PATH; {advice}")


def _env_program(words: list[str]) -> str | None:
    """What `env` runs when it is given these words."""
    words = [word.removeprefix("-S") for word in words]
    for before, word in zip(["", *words], words, strict=False):
        if word and not word.startswith("-") and "=" not in word and before not in ("-u", "-C"):
            return word
    return None


class Programs:
    """Adds programs to a tree. Call finish() after the last.

    Files keep their paths and the links on the way to them, since programs rely on both.
    """

    def __init__(self, tree: Tree, *, renews_own_libraries: bool = False) -> None:
        """A library that the tree has is kept. The option replaces all but the system's."""
        self._tree = tree
        self._renews_own_libraries = renews_own_libraries
        self._host = HostFiles()
        self._done: set[str] = set()
        # Further names, which must not take the place of a file that a later program brings.
        self._spare_names: list[tuple[str, Node]] = []
        for folder in ("/bin", "/sbin", "/lib", "/usr/bin"):
            if os.path.isdir(folder):
                self._mirror(folder)

    def _mirror(self, path: str, *, replace: bool = False) -> Node:
        """Copy a host's file, and the links on the way to it. What the image has is kept."""
        host, image, parts = "/", "/", split(path)[::-1]
        while parts:
            name = parts.pop()
            if name == "..":
                host, image = os.path.dirname(host), posixpath.dirname(image)
                continue
            next_host, next_image = os.path.join(host, name), posixpath.join(image, name)
            old = self._tree.find(next_image, follow=False)
            if os.path.islink(next_host):
                target = os.readlink(next_host)
                if not old or old.target == target:
                    self._tree.add(next_image, link_node(target))
                    host, image = ("/", "/") if target.startswith("/") else (host, image)
                    parts += split(target)[::-1]
                    continue
                next_host = os.path.realpath(next_host)
            if os.path.isdir(next_host):
                host, image = next_host, self._tree.make_folder(next_image)[0]
                continue
            if replace or not self._tree.find(next_image):
                self._tree.add(next_image, self._host.node(next_host))
            image = next_image
        node = self._tree.find(image)
        assert node
        return node

    def _mirror_all(self, top: str) -> list[str]:
        """Copy a file or a whole folder, as far as the host has it. Returns the files' paths."""
        found = [top]
        for folder, folders, files in os.walk(top):
            folders[:] = (name for name in folders if not NOT_FOR_RUNNING.fullmatch(name))
            found += (f"{folder}/{name}" for name in files if not NOT_FOR_RUNNING.fullmatch(name))
        found = [path for path in found if os.path.isfile(path) and os.access(path, os.R_OK)]
        for path in found:
            self._mirror(path)
        return found

    def _add_needs(self, program: str, elf: Elf) -> None:
        linker = Linker(program, elf)
        for pattern, folder in RUNTIMES.items():
            if match := re.fullmatch(pattern, os.path.realpath(program)):
                for path in self._mirror_all(match.expand(folder)):
                    if path.endswith(".so") and (plug_in := read_elf(path)):
                        linker.load(path, plug_in, optional=True)
        for path in linker.own_files():
            self._mirror(path)
        if linker.is_musl:
            # Where this file is empty, the runtime supplies its own musl, so the host needs none.
            self._tree.add_if_missing(linker.path, file_node(b"", 0o755))
        self.add_libraries(linker.path, linker.libraries)

    def add_libraries(self, linker: str, libraries: dict[str, str]) -> None:
        """Copy the host's libraries, so that this dynamic linker finds them by their names."""
        # The image has neither the host's ld.so.cache nor its LD_LIBRARY_PATH. The dynamic
        # linker always searches the folder that it is in.
        searched = os.path.dirname(os.path.realpath(linker))
        for name, path in libraries.items():
            renew = self._renews_own_libraries and not os.path.realpath(path).startswith(SYSTEM)
            spare = f"{searched}/{os.path.basename(name)}"
            old, twin = self._tree.find(path), self._tree.find(spare)
            node = self._mirror(path, replace=renew)
            # An image's listing shows no hard links, but for the time that they share.
            if old and twin and old is not node and twin.mtime_ns == old.mtime_ns:
                self._tree.add(spare, node)
            self._spare_names.append((spare, node))
            for start, data in LIBRARY_DATA.items():
                if name.startswith(start):
                    for each in data:
                        self._mirror_all(each)

    def _add_interpreter(self, script: str, line: bytes) -> None:
        words = os.fsdecode(line).split()
        if line.endswith(b"\r"):
            raise Error(f"{script} has Windows line ends, with which Linux does not run it")
        if not words or not words[0].startswith("/"):
            raise Error(f"{script} has no absolute path after its #!")
        try:
            self._add_file(locate(words[0]))
            if os.path.basename(words[0]) == "env" and (name := _env_program(words[1:])):
                self.add(name)
        except Error as error:
            raise Error(f"{script} needs an interpreter, but {error}") from None

    def _add_file(self, path: str, *, replace: bool = False) -> Node:
        if path not in self._done:
            self._done.add(path)
            with open(path, "rb") as file:
                start = file.read(SHEBANG_SIZE)
            if start.startswith(b"#!"):
                self._add_interpreter(path, start[2:].partition(b"\n")[0])
            elif not (elf := read_elf(path)):
                kind = "damaged or not for x86-64" if start.startswith(MAGIC) else "not a program"
                raise Error(f"{path} is {kind}; --copy takes any file")
            elif elf.interpreter:
                self._add_needs(path, elf)
        return self._mirror(path, replace=replace)

    def add(self, name: str) -> None:
        path = locate(name)
        node = self._add_file(path, replace=True)
        folder, name = os.path.split(path)
        if (folder := os.path.realpath(folder)) not in PATH:
            is_covered = os.path.realpath(path).startswith(COVERED) or f"{folder}/".startswith(
                COVERED
            )
            self._tree.add(
                f"/usr/bin/{name}", node if is_covered else link_node(f"{folder}/{name}")
            )
        if name == "busybox":
            for applet in busybox_applets(Path(path)):
                target = f"{folder if folder in PATH else '/usr/bin'}/{name}"
                self._spare_names.append((f"/bin/{applet}", link_node(target)))

    def finish(self) -> None:
        for path, node in self._spare_names:
            self._tree.add_if_missing(path, node)
