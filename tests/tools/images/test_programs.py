# SPDX-License-Identifier: GPL-2.0
"""`rkt-io image create --program`."""

import os
import shutil
import struct

import pytest
from rkt_io.host import find_program, run_tool
from rkt_io.images.sources.elf import read_elf
from rkt_io.images.sources.programs import busybox_applets
from support import program


def compile_c(user, name, source, *flags):
    path = user.write(f"{name}.c", source)
    run_tool("gcc", path, "-o", user / name, *flags)


def test_redis_from_one_command(user):
    user.image("create", "redis.img", "--program", "redis-server", "--encrypt", "--key-file", "key")
    server = ("redis-server", "--port", "0", "--unixsocket", "/run/redis")
    with user.start_run("--key-file", "key", "redis.img", *server) as process:
        process.wait_for("ready to accept connections")


def test_scripts_bring_their_interpreters_and_python_its_library(user):
    code = "import json, pwd, socket, sqlite3, ssl\n"
    code += "print(pwd.getpwuid(0)[0], socket.gethostbyname('localhost'), ssl.OPENSSL_VERSION[:4])"
    user.write("a tool/report", f"#!/usr/bin/env -S python3 -B\n{code}\n", 0o755)
    user.write("greet", "#! /bin/sh -e\necho hello; report\n", 0o755)
    user.image("create", "a.img", "--program", "./greet", "--program", "a tool/report")
    assert (
        user.run("--read-only", "a.img", "greet").check().stdout == "hello\nroot 127.0.0.1 Open\n"
    )


def test_libraries_are_found_as_the_dynamic_linker_finds_them(user):
    shared = ("-shared", "-fPIC")
    compile_c(user, "elsewhere/libtwo.so", "int two(void) { return 2; }", *shared)
    source = "int two(void); int forty(void) { return 20 * two(); }"
    compile_c(user, "app/lib/libforty.so", source, *shared, f"-L{user / 'elsewhere'}", "-ltwo")
    compile_c(
        *(user, "app/bin/answer", "int forty(void); int main(void) { return forty() + 2; }"),
        *(f"-L{user / 'app/lib'}", "-lforty", "-Wl,--allow-shlib-undefined,-rpath,$ORIGIN/../lib"),
    )
    words = ("create", "a.img", "--program", "app/bin/answer")
    user.refused(words, "libforty.so needs libtwo.so", "LD_LIBRARY_PATH")
    user.variables["LD_LIBRARY_PATH"] = str(user / "elsewhere")
    user.image(*words)
    assert user.run("--read-only", "a.img", "answer").status == 42
    assert user.run("a.img", user / "app/bin/answer").status == 42


def test_nothing_of_a_program_is_run(user):
    source = f'#include <fcntl.h>\nint main(void) {{ return creat("{user / "ran"}", 0600) < 0; }}'
    compile_c(user, "linker", source, "-static-pie")
    compile_c(user, "busybox", source, f"-Wl,--dynamic-linker={user / 'linker'}")
    user.image("create", "a.img", "--program", "./busybox")
    assert not (user / "ran").exists()
    assert str(user / "linker").lstrip("/") in user.listing("a.img")


def test_musl_and_busybox_beside_glibc(caller):
    shutil.copy(program("commands", "musl"), caller / "commands")
    programs = ("--program=busybox", "--program=ls", "--program=./commands")
    caller.image("create", "a.img", *programs)
    assert "GNU coreutils" in caller.run("a.img", "/bin/sh", "-c", "/bin/ls --version").stdout
    natively = caller.start("./commands")
    with natively:
        expected = natively.wait()
    inside = caller.run("a.img", "commands")
    assert (inside.status, inside.stdout) == (expected.status, expected.stdout)
    busybox = find_program("busybox")
    assert busybox_applets(busybox) == run_tool(busybox, "--list").split()


@pytest.mark.parametrize(
    ("content", "mode", "cause"),
    [
        (b"#!/bin/sh\n", 0o644, "not executable"),
        (b"#!/bin/sh\r\n", 0o755, "Windows line ends"),
        (b"#!/no/such/shell\n", 0o755, "/no/such/shell does not exist"),
        (b"#!/usr/bin/env no-such-shell\n", 0o755, "no-such-shell is not on this host's PATH"),
        (b"echo hello\n", 0o755, "not a program"),
        (b"\x7fELF\x02\x01".ljust(18, b"\0") + struct.pack("<H44x", 183), 0o755, "not for x86-64"),
    ],
)
def test_what_would_not_run_is_refused(user, content, mode, cause):
    user.write("tool", content, mode)
    user.refused(["create", "a.img", "--program", "./tool"], cause)


def test_a_damaged_header_is_never_a_crash(tmp_path):
    good = find_program("true").read_bytes()
    results = set()
    for offset in range(0, 800, 4):
        (tmp_path / "bad").write_bytes(good[:offset] + b"\xff" * 4 + good[offset + 4 :])
        elf = read_elf(str(tmp_path / "bad"))
        results.add(elf and tuple(elf.needed))
    assert {None, ("libc.so.6",)} <= results


def test_a_library_path_need_not_be_utf8(tmp_path):
    folder = os.fsdecode(b"/opt/caf\xe9")
    (tmp_path / "a.c").write_text("int main(void) { return 0; }")
    run_tool("gcc", tmp_path / "a.c", f"-Wl,-rpath,{folder}", "-o", tmp_path / "a")
    assert read_elf(str(tmp_path / "a")).runpath == [folder]


def test_put_adds_a_program_and_renews_it_with_its_own_libraries(user):
    def build(answer):
        source = f"int value(void) {{ return {answer}; }}"
        compile_c(user, "libs/libvalue.so", source, "-shared", "-fPIC")
        source = f"int value(void); int main(void) {{ return value() + {answer}; }}"
        compile_c(user, "answer", source, f"-L{user / 'libs'}", "-lvalue")

    user.image("create", "a.img", "--program", "busybox", "--encrypt", "--key-file", "key")
    user.variables["LD_LIBRARY_PATH"] = str(user / "libs")
    key = ("--key-file", "key")
    for answer in (3, 5):
        build(answer)
        user.image("put", "a.img", *key, "--program", "./answer", "--program", "sqlite3")
        script = "sqlite3 :memory: 'select 6 * 7' && answer"
        result = user.run(*key, "a.img", "sh", "-c", script)
        assert (result.stdout, result.status) == ("42\n", 2 * answer)
    user.check("a.img", "key")

    libc = "/usr/lib/x86_64-linux-gnu/libc.so.6"
    user.image("put", "a.img", "-", libc, *key, stdin=b"the image's own")
    user.image("put", "a.img", *key, "--program", "true")
    assert user.read("a.img", libc, *key) == b"the image's own"
    user.refused(["put", "a.img", *key, "--program", "no-such"], "not on this host's PATH")
    user.refused(["put", "a.img", *key, "--program", "true", "/bin"], "leave out SRC and DEST")
    user.refused(["put", "a.img", *key, "answer"], "SRC DEST, or --program")


def test_copied_shared_objects_get_their_libraries(user):
    """As in a wheel: one library comes with the module, one from the host, and one is nowhere."""
    shared = ("-shared", "-fPIC", "-Wl,--no-as-needed")
    source = "int sqlite3_libversion_number(); int major() { return sqlite3_libversion_number(); }"
    compile_c(user, "site/pkg.libs/libown-1a2b.so.1", source, *shared, "-lsqlite3")
    compile_c(
        *(user, "site/pkg/module.so", "int major(); int run() { return major() / 1000000; }"),
        *(*shared, f"-L{user / 'site/pkg.libs'}", "-l:libown-1a2b.so.1"),
        "-Wl,-rpath,$ORIGIN/../pkg.libs",
    )
    compile_c(user, "rare/librare.so", "int rare;", *shared)
    compile_c(user, "site/pkg/extra.so", "int extra;", *shared, f"-L{user / 'rare'}", "-lrare")
    user.write("site/pkg/fake.so", "no ELF file")
    source = """#include <dlfcn.h>
        int main() {
            return ((int (*)())dlsym(dlopen("/app/pkg/module.so", RTLD_NOW), "run"))();
        }"""
    compile_c(user, "host", source)

    result = user.image("create", "a.img", "--program", "./host", "--copy", "site:/app")
    assert "extra.so needs librare.so, which neither the image nor this host has" in result.stderr
    assert user.run("a.img", "host").status == 3
    names = [path for path in user.listing("a.img") if "libown-1a2b.so.1" in path]
    assert names == ["app/pkg.libs/libown-1a2b.so.1", "app/pkg.libs/libown-1a2b.so.1.c"]

    # Neither a disk of data nor a system without that libc has any use for them.
    for more in ((), ("--program", "busybox")):
        user.image("create", "--force", "b.img", *more, "--copy", "site:/app")
        assert not any("libsqlite3" in path for path in user.listing("b.img"))
