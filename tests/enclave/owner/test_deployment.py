# SPDX-License-Identifier: GPL-2.0
"""The deployment in docs/guide/security.md, by its own commands."""

import os
import re
import sys
from pathlib import Path

from support.process import Process
from support.runtime import BUILD, REPOSITORY

# What the page takes for granted. wireguard-go's control socket goes into a /run of our own.
BEFORE = """
umask 022
mount -t tmpfs tmpfs /run
wireguard-go --foreground wg0 > /dev/null &
until [ -S /run/wireguard/wg0.sock ]; do sleep 0.01; done
ip address add 10.7.0.1/24 dev wg0
ip link set wg0 up
rkt-io() { python3 "$(type -P rkt-io)" "$@"; }
"""
# The enclave is killed and started as before. The client changes nothing.
AFTER = """
kill -9 $!
until flock --nonblock data.img true; do sleep 0.1; done
{start}
until redis-cli -h 10.7.0.2 ping | grep PONG; do sleep 0.1; done
redis-cli -h 10.7.0.2 get diary
redis-cli -h 10.7.0.2 shutdown
wait $!
echo all is done
"""


def test_redis_behind_wireguard_comes_back_by_itself(tap, tmp_path):
    page = (REPOSITORY / "docs/guide/security.md").read_text().partition("## A deployment")[2]
    steps = re.findall(r"^```sh\n(.*?)^```", page, re.M | re.S)
    script = BEFORE + "".join(steps) + AFTER.format(start=steps[2])
    path = f"{BUILD}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}:/usr/sbin"
    command = tap.command("unshare", "--mount", "bash", "-ec", script)
    with Process(command, cwd=tmp_path, env=os.environ | {"PATH": path}) as shell:
        shell.wait_for("a secret;\nall is done\n", 300)
    assert b"a secret" not in (tmp_path / "data.img").read_bytes()
    assert b"a secret" not in (tmp_path / "root.img").read_bytes()
    for secret in ("signer.pem", "keys/owner.pem", "client.key", "redis.conf", "data.key"):
        assert (tmp_path / secret).stat().st_mode & 0o777 == 0o600, secret
