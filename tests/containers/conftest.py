# SPDX-License-Identifier: GPL-2.0
"""A key service with a signed Redis, and a pod's network."""

import pytest
from rkt_io.images.protection.verity import append_tree
from support.anchored import site_with
from support.image import create_image
from support.mock_host import MockHost
from support.ordinary_user import open_folder
from support.pods import Node

REDIS = """
program = "redis-server"
arguments = ["--protected-mode", "no", "--dir", "/data", "--appendonly", "yes",
    "--appendfsync", "always"]
user = "999:998"
ports = [6379]
host-variables = ["ZONE"]
dns = "host"
"""


@pytest.fixture(scope="session")
def site():
    with open_folder() as folder:
        root = create_image(folder / "root.img", ["busybox", "redis-server"])
        with site_with(folder, root, append_tree(root).root_hash) as made:
            made.top, made.bundle = REDIS, made.sign("redis", top=REDIS)
            yield made


@pytest.fixture
def node(tmp_path):
    with Node(MockHost(tmp_path / "resolv.conf")) as made:
        yield made
