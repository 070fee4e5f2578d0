# SPDX-License-Identifier: GPL-2.0
"""The fixtures that all tests may use."""

import os
import signal

import pytest
from support import HOST_IP, HOST_IP6, MUSL
from support.image import copy_image, create_image
from support.luks import generate_key
from support.mock_host import MockHost
from support.netns import Namespace
from support.runtime import BUILD, ON_RINGS


@pytest.fixture(scope="session", autouse=True)
def signals_as_in_the_foreground():
    """A script's `&` and nohup ignore these, and the programs under test would inherit that."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            # Unlike SIG_IGN, a handler ends at exec.
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def base_image(tmp_path_factory):
    """busybox with its applets, and every build of tests/programs/, on our musl. Never write."""
    programs = [path for path in sorted(BUILD.glob("tests/programs/*-*")) if not path.suffix]
    image = tmp_path_factory.mktemp("base") / "base.img"
    return create_image(image, ["busybox", *programs], {MUSL: b""})


@pytest.fixture
def image(base_image, tmp_path):
    """The test's own copy of base_image."""
    return copy_image(base_image, tmp_path / "disk.img")


@pytest.fixture
def key_file(tmp_path):
    return generate_key(tmp_path / "key")


@pytest.fixture
def namespace():
    with Namespace() as made:
        yield made


@pytest.fixture
def tap(namespace, request):
    """A namespace with tap0. Run the enclave with `namespace=tap, options=TAP_OPTIONS`."""
    if ON_RINGS:
        return request.getfixturevalue("cable")
    namespace.add_tap("tap0", f"{HOST_IP}/24", f"{HOST_IP6}/64")
    return namespace


@pytest.fixture
def host(tmp_path):
    """A network namespace with only a loopback and a resolv.conf, for `--net user`."""
    with MockHost(tmp_path / "resolv.conf") as made:
        yield made


@pytest.fixture
def real_root():
    if os.geteuid():
        pytest.skip("only the machine's own root can load an XDP program, or give a file away")


@pytest.fixture
def cable(namespace, real_root):
    """Like `tap`, for `options=XDP_OPTIONS`. The host's end is veth1."""
    namespace.add_cable("veth0", "veth1", f"{HOST_IP}/24", f"{HOST_IP6}/64")
    return namespace


@pytest.fixture(params=["", "uring:"], ids=["spdk", "uring"])
def driver(request):
    """Goes before an image's path."""
    return request.param
