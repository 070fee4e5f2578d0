# SPDX-License-Identifier: GPL-2.0
"""A root image with tools, and empty fresh disks."""

import pytest
from support.fresh_disks import RawDisk
from support.image import MIB, create_image
from support.luks import generate_key


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    """Never write to it."""
    image = tmp_path_factory.mktemp("fresh") / "root.img"
    return create_image(image, ["busybox", "fio", "dmsetup"], free_size=MIB)


@pytest.fixture(scope="session")
def empty(root):
    """Three groups, of which the last is short. Never write to it."""
    return RawDisk.create(
        root.with_name("empty.img"), generate_key(root.with_name("key")), 130 * MIB
    )


@pytest.fixture
def disk(empty, tmp_path):
    return empty.copy(tmp_path / "disk.img")
