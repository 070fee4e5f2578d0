# SPDX-License-Identifier: GPL-2.0
"""Images, a key and start records that the first release, d87773e, made. Never make them anew.

To let the encrypted ones compress, zeroes were put over what nothing reads: key slots that are not
in use, and long runs of empty blocks.
"""

import json
import lzma
from pathlib import Path

import pytest

RELEASED = Path(__file__).with_name("released")
KEY = ("--key-file", "key")
OPTIONS = {"plain": (), "xts": KEY, "integrity": KEY, "verity": ("--verity", "verity.img.roothash")}
FILES = {"greeting": b"made by the first release\n", "blocks": b"0123456789abcde\n" * 768}


@pytest.mark.parametrize("kind", OPTIONS)
def test_an_image_of_the_first_release_opens_whole(user, kind):
    name, options = f"{kind}.img", OPTIONS[kind]
    user.write(name, lzma.decompress((RELEASED / f"{name}.xz").read_bytes()))
    for each in ("key", "verity.img.roothash"):
        user.write(each, (RELEASED / each).read_bytes())
    user.image("create", "tools.img", "--copy", "/bin/busybox:/bin/")
    tools = ("--disk", "tools.img,at=/host,ro")

    assert user.run(*options, *tools, name).check().stdout == "two\nlines \\  12 /srv\n"
    start = json.loads(user.image("inspect", name, *options, "--json").stdout)["start"]
    assert (start["env"], start["user"]) == (["WORDS=two\nlines \\ "], "12:34")
    listing = user.listing(name, *options, path="/srv")
    assert (listing["greeting"]["mode"], listing["link"]["target"]) == ("0640", "greeting")
    for file, content in FILES.items():
        assert user.read(name, f"/srv/{file}", *options) == content
    user.image("check", name, *options)
    user.image("convert", name, "fresh.img", *options, "--new-key-file", "key")
    assert user.listing("fresh.img", *KEY) == user.listing(name, *options)
    assert user.read("fresh.img", "/srv/blocks", *KEY) == FILES["blocks"]
    if kind != "verity":
        user.run(*options, *tools, "-u", "0", "--args", name, "echo new > file").check()
        assert user.read(name, "/srv/file", *options) == b"new\n"
