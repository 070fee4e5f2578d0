# SPDX-License-Identifier: GPL-2.0
"""Debian's own tools, attached to a program whose image has none."""

import re
import signal

import pytest
from support import program
from support.debian_trees import debian_image
from support.image import create_image
from support.named import client, client_command, named
from support.process import Process

GDB = "gdb -q -batch -iex 'set sysroot /var/lib/cntr' -p $(pgrep inspected)"


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    return debian_image("inspection", tmp_path_factory.mktemp("inspection") / "tools.img")


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return create_image(tmp_path_factory.mktemp("service") / "slim.img", [program("inspected")])


@pytest.fixture(scope="module")
def look(tools, image):
    def look(script, *options):
        words = ("attach", "service", "--tools", tools, *options, "bash", "-c", script)
        return client(*words).check().stdout

    options = ("--cpus=2", "--user=1000", "--read-only")
    with named("service", image, "inspected-glibc", options=options) as enclave:
        yield look
        # It has come through all of that, and still minds its variables.
        script = f"{GDB} -ex 'set var motto += 15'"
        client("attach", "service", "--tools", tools, "bash", "-c", script)
        assert enclave.wait().status == 7


def test_ps_top_lsof_and_ss(look):
    output = look(
        "ps -C inspected-glibc -o uid,nlwp,args h; top -bn1; lsof -nP -c inspected; ss -tlnp"
    )
    assert output.split()[:3] == ["1000", "2", "inspected-glibc"]
    assert re.search(r"^ +\d+ 1000 +20 .* [SR] .*inspected", output, re.M)
    assert re.search(r"txt +REG .* /bin/inspected-glibc", output)
    assert "TCP 127.0.0.1:7777 (LISTEN)" in output
    assert re.search(r'LISTEN .* 127.0.0.1:7777 .*"inspected-glibc"', output)


def test_strace(look):
    output = look("""
        strace -f -y -p $(pgrep inspected) 2> /tmp/trace &
        until [ "$(grep -c sendto /tmp/trace)" -gt 2 ]; do kill -0 $! || exit; sleep 0.05; done
        kill $!; wait; cat /tmp/trace; strace -c ls 2>&1
    """)
    assert re.search(r'sendto\(3<[^>]+>, "order \d+", \d, 0, NULL, 0\) += \d', output)
    assert re.search(r"clock_nanosleep\(CLOCK_REALTIME, 0, \{tv_sec=0, tv_nsec=20000000\}", output)
    assert "pause(" in output and "detached" in output and re.search(r"\d+ +getdents64", output)


def test_tcpdump(look):
    output = look("tcpdump -Z root -nA -i lo -c 3 udp port 7777", "--user=root")
    numbers = list(map(int, re.findall(r"order (\d+)", output)))
    assert output.count("IP 127.0.0.1.7777 > 127.0.0.1.7777: UDP") == 3
    assert numbers == list(range(numbers[0], numbers[0] + 3))


def test_gdb(look):
    commands = (
        *("thread apply all bt", "print motto", "break serve_order", "continue", "print *order"),
        *("next", "next", "print text", "delete", "finish", "break send", "continue", "stepi 40"),
        *("bt", "delete", "print (int) abs(-1)"),
        *("set can-use-hw-watchpoints 0", "watch orders_served", "continue"),
    )
    output = look(GDB + "".join(f" -ex '{each}'" for each in commands) + " 2>&1")
    assert re.search(r"in wait_for_ever \(unused=0x0\)", output) and " in main () at " in output
    assert '"at your service"' in output and "Value returned is $4 = 42" in output
    number = re.search(r"\{number = (\d+), price = 2.5\}", output)[1]
    assert f'$3 = "order {number}' in output
    assert re.search(r"Breakpoint 2, .*send", output) and "$5 = 1" in output
    old, new = re.search(r"Old value = (\d+)\nNew value = (\d+)", output).groups()
    assert int(new) == int(old) + 1
    assert "detached" in output and "vdso" not in output and "Cannot" not in output


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_lost_client_takes_its_breakpoints_along(look, tools, fate):
    gdb = GDB.replace("-batch ", "") + " -ex 'break serve_order' -ex continue -ex 'echo held'"
    words = ("attach", "service", "--tools", tools, "bash", "-c", f"exec {gdb}")
    with Process(client_command(*words)) as inside:
        inside.wait_for("held")
        inside.send_signal(fate)
        look("while grep -q 'TracerPid:.[1-9]' /proc/$(pgrep inspected)/status; do sleep 0.1; done")
    assert "order" in look("tcpdump -Z root -nA -i lo -c 2 udp port 7777", "--user=root")
