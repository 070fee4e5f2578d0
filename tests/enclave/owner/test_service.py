# SPDX-License-Identifier: GPL-2.0
"""docs/guide/service.md, by its own commands. A shell function stands in for systemd."""

import os
import re
import sys
from pathlib import Path

from support.process import Process
from support.runtime import BUILD, REPOSITORY

BEFORE = """
rkt-io() { python3 "$(type -P rkt-io)" "$@"; }
sudo() { "$@"; }
systemctl() {
    case "$1 $2" in
    'start rkt-io@redis')
        env VARIABLE "$(cat /etc/rkt-io/redis.conf)" bash -c 'exec START' &
        service=$!;;
    'stop rkt-io@redis')
        kill $service
        wait $service;;
    *) false;;
    esac
}
"""
AFTER = """
rkt-io exec $OPERATOR -e REDISCLI_AUTH redis redis-cli info memory | grep total_system_memory_human
systemctl stop rkt-io@redis
rkt-io image ls data.img --key-file data.key 2>&1 | grep -q "wrong key"
echo all is done
"""
SHOWN = (
    r"^redis +\d+ +production, emulated +running",
    r"Ready to accept connections",
    r"^1\nappendonlydir\nlost\+found\nfirst entry\nOK\nPONG\nfirst entry\nPONG\nPONG\n",
    r" 1\.\dG .* /var/lib/cntr/data\n",
    r"^first entry\ntotal_system_memory_human:(9\d\d\.\d+M|10\d\d\.\d+M|1\.00G)\r\nall is done",
)


def steps_of(page):
    text = (REPOSITORY / "docs/guide" / page).read_text()
    return re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S)


def test_the_page_on_running_a_service(host, tmp_path):
    unit = (REPOSITORY / "tools/systemd/rkt-io@.service").read_text()
    unit = dict(re.findall(r"^(\w+)=(.*)", unit.replace("%i", "redis").replace("%t", "/run"), re.M))
    script = BEFORE.replace("START", unit["ExecStart"]).replace("VARIABLE", unit["Environment"])
    [platform] = (step for step in steps_of("security.md") if "mock-quoting" in step)
    script += platform + "".join(steps_of("service.md")) + AFTER
    script = script.replace("/etc/rkt-io", "etc").replace("/run/rkt-io", "runs")
    path = f"{BUILD}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}:/usr/sbin"
    command = host.command("bash", "-ec", script)
    with Process(command, cwd=tmp_path, env=os.environ | {"PATH": path}) as shell:
        shell.wait_for("all is done\n", 300)
        output = shell.take_output()
    for pattern in SHOWN:
        assert re.search(pattern, output, re.M), output
    assert b"first entry" not in (tmp_path / "monday.img").read_bytes()
