# SPDX-License-Identifier: GPL-2.0
"""The door of a production enclave: only for the signed keys, and hidden from the host."""

import argparse
import contextlib
import json
import random
import signal
import socket
import ssl
import threading
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from rkt_io.host import Error, run_tool
from rkt_io.production import channel
from rkt_io.runs import frames, sockets
from rkt_io.runs.attested import Visitor
from rkt_io.runs.door import read_hello, receive
from support.anchored import site_with
from support.attesting import EMULATED, failure, free_port, sign, signed_command, verity_image
from support.host_memory import ENCLAVE_END, resident_memory
from support.image import create_image
from support.launching import Terminal, wait_until
from support.named import TIMEOUT, client, client_command, start_frame, take_frame
from support.process import Process, run
from support.runtime import BUILD

PROGRAM = 'program = "sh"\narguments = ["-c", "echo out$0; exec sleep 1000", "put marker"]'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("production")
    root_hash = verity_image(folder / "root.img")
    public = {}
    for name in ("first", "second", "stranger"):
        run_tool("openssl", "genpkey", "-algorithm", "ed25519", "-out", folder / name)
        public[name] = run_tool("openssl", "pkey", "-pubout", "-in", folder / name)
    with site_with(folder, folder / "root.img", root_hash) as made:
        made.closed = f'{PROGRAM}\nmemory = "256M"\nroot.verity = "{root_hash}"\n'
        made.attach = f"[attach]\nkeys = ['''{public['first']}''', '''\n{public['second']}''']\n"
        made.public, made.bundle = public, sign(folder, made.closed + made.attach)
        yield made


def credentials(site, bundle=None, key="second"):
    return ("--signed", bundle or site.bundle, "--key", site.folder / key, *site.service.evidence)


@contextlib.contextmanager
def running(site, name, bundle, *options, state="running"):
    def has_state():
        with contextlib.suppress(sockets.NoSuchRun):
            return sockets.describe(name, TIMEOUT)["state"] == [state]

    options = (*EMULATED, "--aesm", site.aesm, "--name", name, *options)
    with Process(signed_command(bundle, site.root, *options)) as enclave:
        wait_until(has_state)
        yield enclave


@pytest.fixture(scope="module")
def vault(site):
    with running(site, "vault", site.bundle) as enclave:
        yield enclave
        enclave.send_signal(signal.SIGTERM)
        result = enclave.wait()
        assert (result.status, result.stdout, result.stderr) == (143, "", "")


def test_each_signed_key_comes_in(site, vault, tmp_path):
    data = random.Random(1).randbytes(3 << 20)
    runs = set()
    for key in ("first", "second"):
        result = client("exec", *credentials(site, key=key), "vault", "cat", stdin=data).check()
        assert result.stdout_bytes == data and "protects nothing" in result.stderr
        runs.add(result.stderr.splitlines()[-1].removeprefix("rkt-io: verified the run "))
    assert [len(each) for each in runs] == [36]
    assert client("logs", "vault", *credentials(site)).check().stdout == "output marker\n"
    assert "memory_used" not in client("stats", "vault").check().stdout
    assert json.loads(client("stats", "vault", *credentials(site)).stdout)["memory_used"]
    tools = create_image(tmp_path / "tools.img", ["busybox"], {"/data": data})
    words = ("attach", "vault", "--tools", tools, *credentials(site), "cat", "/data")
    assert client(*words).check().stdout_bytes == data


def test_the_client_refuses_what_it_cannot_verify(site, vault, app):
    other = sign(site.folder, site.closed.replace("256M", "300M") + site.attach, "other")
    for name, options, cause in (
        ("vault", (), "is a production enclave; add --signed"),
        ("vault", credentials(site, key="stranger"), "is not one of the keys of [attach]"),
        ("vault", credentials(site, other), "the enclave's MRENCLAVE is"),
        ("vault", credentials(site)[:-1], "the enclave is emulated"),
        ("vault", (*credentials(site), "--instance=db"), "not started by a key service"),
        ("app", credentials(site), "is not a production enclave; nothing was sent"),
    ):
        result = client("exec", *options, name, "echo", "in")
        assert (result.status, result.stdout) == (125, "") and cause in result.stderr


def at_the_doorman():
    connection = sockets.request("vault", "door", TIMEOUT)
    assert receive(connection, 16) == frames.DOORMAN_GREETING
    return connection, channel.receive_frame(connection, channel.MAX_QUOTE_SIZE)


def rest_of(connection):
    with contextlib.suppress(ConnectionError), connection.makefile("rb") as file:
        return file.read()
    return b""


def test_the_enclave_refuses_strangers(vault):
    anonymous = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    anonymous.check_hostname, anonymous.verify_mode = False, ssl.CERT_NONE
    for context in (anonymous, channel.client_context(Ed25519PrivateKey.generate())):
        with pytest.raises(ssl.SSLError), context.wrap_socket(at_the_doorman()[0]) as session:
            session.recv(1)
    with at_the_doorman()[0] as plain:
        plain.sendall(start_frame("logs"))
        assert len(rest_of(plain)) < 16


def visitor(site):
    evidence = {"collateral": site.service.collateral, "pccs": None}
    risks = {"accept_tcb": [], "accept_advisory": [], "insecure_accept_emulated": True}
    key = site.folder / "first"
    return Visitor(argparse.Namespace(signed=site.bundle, key=key, **evidence, **risks))


@contextlib.contextmanager
def tapped(line, quote):
    """A host that sends this quote, passes all else on, and keeps what the client sent."""
    ours, theirs = socket.socketpair()
    sent = bytearray()

    def copy(source, target, kept):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                kept.extend(data)
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    theirs.sendall(channel.frame(quote))
    threads = [
        threading.Thread(target=copy, args=each)
        for each in ((theirs, line, sent), (line, theirs, bytearray()))
    ]
    with line, theirs:
        for thread in threads:
            thread.start()
        with ours:
            yield SimpleNamespace(connection=ours, sent=sent)
        for thread in threads:
            thread.join()


def test_the_host_can_neither_replay_nor_stand_in(site, vault):
    line, quote = at_the_doorman()
    with (
        tapped(line, quote) as tap,
        visitor(site).pass_doorman(tap.connection, frames.DOORMAN_GREETING) as session,
    ):
        read_hello(session)
        session.sendall(start_frame("exec", "sh", "-c", "echo once >> /tmp/count"))
        assert take_frame(session) == (frames.EXIT, 0, b"\0")
    assert tap.sent and b"once" not in tap.sent
    with at_the_doorman()[0] as again:
        again.sendall(tap.sent)
        rest_of(again)
    assert client("exec", *credentials(site), "vault", "cat", "/tmp/count").stdout == "once\n"
    with (
        tapped(at_the_doorman()[0], quote) as tap,
        pytest.raises(Error, match="does not have the key in the quote"),
    ):
        visitor(site).pass_doorman(tap.connection, frames.DOORMAN_GREETING)


@pytest.mark.parametrize("name", ["vault", "app"])
def test_only_a_debug_enclaves_host_sees_what_is_typed(site, vault, app, name):
    options, pid = (credentials(site), vault.pid) if name == "vault" else ((), app.pid)
    command = client_command("exec", "-t", *options, name, "cat")
    with Terminal() as terminal, terminal.start(command):
        terminal.type("typed marker\n")
        terminal.expect("typed marker\r\ntyped marker\r\n")
        shared = list(resident_memory(pid, shared_above=ENCLAVE_END))
    assert any(b"typed marker" in pages for pages in shared) == (name == "app")


def unpacked(bundle):
    """Its bytes, and those of the compressed archives in it."""
    data = bundle.read_bytes()
    archives = [path for path in BUILD.glob("lib/*/*.cpio.zst") if path.read_bytes() in data]
    return data + run("zstd", "--decompress", "--stdout", *archives).check().stdout_bytes


def test_without_attach_there_is_no_agent(site):
    closed = sign(site.folder, site.closed, "closed")
    for bundle, has_door in ((site.bundle, True), (closed, False)):
        content = unpacked(bundle)
        for word in (frames.AGENT_GREETING, frames.DOORMAN_GREETING):
            assert (word in content) == has_door
    with running(site, "closed", closed):
        assert "was signed without [attach]" in failure(client("logs", "closed"))
        assert "without [attach]" in failure(client("logs", "closed", *credentials(site, closed)))
        client("stop", "closed").check()


def test_commands_limit_what_may_run(site, tmp_path):
    text = f'{site.closed}{site.attach}commands = [["echo", "a b", ""], ["id", "-u"]]'
    bundle = sign(site.folder, text, "limited")
    facts = json.loads(client("inspect", bundle).stdout)
    assert facts["attach_commands"] == [["echo", "a b", ""], ["id", "-u"]]
    options = credentials(site, bundle)
    with running(site, "limited", bundle):
        assert client("exec", *options, "limited", "echo", "a b", "").check().stdout == "a b \n"
        assert client("logs", "limited", *options).check().stdout == "output marker\n"
        for command, words in (
            ("exec", ("echo", "a", "b", "")),
            ("exec", ("id",)),
            ("exec", ("id", "-u", "root")),
            ("exec", ("-e", "LD_PRELOAD=x", "id", "-u")),
            ("attach", ("--tools", site.root, "id", "-u")),
        ):
            result = client(command, "limited", *options, *words)
            assert result.status == 125 and "`commands` in [attach]" in result.stderr


def test_an_empty_list_allows_no_command(site):
    bundle = sign(site.folder, f"{site.closed}{site.attach}commands = []", "none")
    with running(site, "none", bundle):
        assert "not one of" in client("exec", *credentials(site, bundle), "none", "true").stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[attach]\ncommands = []", r"\[attach\] needs keys"),
        ("[attach]\nkeys = []", r"\[attach\] needs keys"),
        ('[attach]\nkeys = "ssh-ed25519 AAAA"', "expected an Ed25519 public key"),
        ('{attach}commands = ["id -u"]', "a list of words for each command"),
        ("{attach}commands = [[]]", "a list of words for each command"),
        ('{attach}commands = [["", "x"]]', "starts with the name of a program"),
        (
            '[owner]\npublic-key = "{key}"\nkey-service = true\n[attach]\nkeys = "{key}"',
            "that is the key service's",
        ),
    ],
)
def test_mistakes_in_the_settings(site, text, cause):
    with pytest.raises(Error, match=cause):
        sign(
            site.folder, site.closed + text.format(attach=site.attach, key=site.service.public_key)
        )


def test_a_run_that_waits_for_its_keys_says_so(site):
    owner = f"[owner]\npublic-key = '''{site.public['stranger']}'''\nport = 7000\n"
    bundle, port = sign(site.folder, site.closed + owner + site.attach, "owned"), free_port()
    with running(site, "owned", bundle, "-p", f"{port}:7000", state="waiting for keys") as enclave:
        enclave.wait_for("waits for its keys")
        assert "waits for its keys" in failure(client("logs", "owned", *credentials(site, bundle)))
        key = ("--owner-key", site.folder / "stranger")
        client("provision", bundle, f"127.0.0.1:{port}", *key, *site.service.evidence).check()
        client("exec", *credentials(site, bundle), "owned", "true").check()


def test_the_instance_is_shown(site, tmp_path):
    bundle = site.sign("served", more=site.attach)
    with site.service.server() as server:
        instance = site.instance(bundle, tmp_path, server.endpoint)
        with instance.start("--name", "served") as enclave:
            enclave.do("")
            options = (*credentials(site, bundle), "served", "cat", "/run/secrets/password")
            result = client("exec", "--instance", instance.name, *options).check()
            assert result.stdout == "password marker\n"
            assert result.stderr.endswith(f" of the instance {instance.name}\n")
            assert "and not other" in client("exec", "--instance", "other", *options).stderr
