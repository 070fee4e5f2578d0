# SPDX-License-Identifier: GPL-2.0
"""A module's tests share one idle enclave, which is called app."""

import time

import pytest
from support.image import copy_image, create_image
from support.named import TIMEOUT, named, own_runs, shell

ACCOUNTS = {
    "/etc/passwd": b"root:x:0:0::/root:/bin/sh\nservice:x:999:998::/srv:/bin/sh\n",
    "/etc/group": b"root:x:0:\nservice:x:998:\nextra:x:77:service\n",
}
# What a client could leave behind. The shell that looks has an agent too.
CENSUS = """
cat /proc/[0-9]*/cmdline 2> /dev/null | tr '\\0' '\\n' | grep -c '^/attach/'
for each in /proc/[0-9]*; do [ $each != /proc/$$ -a -e $each/exe ] && echo task; done
cut -d ' ' -f 1-3 /proc/mounts; ls /sys/block /dev/pts /sys/fs/ext4
"""


@pytest.fixture(scope="module", autouse=True)
def runs():
    with own_runs() as folder:
        yield folder


@pytest.fixture(scope="session")
def slim_image(tmp_path_factory):
    files = ACCOUNTS | {"/srv/data": b"the program's\n", "/etc/hosts": b"10.1.2.3 peer\n"}
    return create_image(tmp_path_factory.mktemp("slim") / "slim.img", ["busybox"], files)


@pytest.fixture
def slim(slim_image, tmp_path):
    return copy_image(slim_image, tmp_path / "slim.img")


@pytest.fixture(scope="module")
def app(runs, slim_image, tmp_path_factory):
    image = copy_image(slim_image, tmp_path_factory.mktemp("app") / "app.img")
    options = ("--user=service", "--workdir=/srv", "-e", "COLOUR=blue", "-e", "LD_BIND_NOW=1")
    with named("app", image, options=(*options, "--cpus=2")) as enclave:
        enclave.image = image
        yield enclave
        enclave.send_signal(15)
        result = enclave.wait(TIMEOUT)
        assert (result.status, result.stderr) == (143, "")


@pytest.fixture(scope="module")
def assert_tidy(app):
    """Waits until the enclave is as it was before any client."""
    before = shell("app", CENSUS)

    def check():
        deadline = time.monotonic() + TIMEOUT
        while (found := shell("app", CENSUS)) != before and time.monotonic() < deadline:
            time.sleep(0.05)
        assert found == before, found

    return check
