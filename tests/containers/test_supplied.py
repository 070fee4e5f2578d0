# SPDX-License-Identifier: GPL-2.0
"""What an owner may leave to the host: variables and name servers."""

import pytest
from rkt_io.host import Error
from support import HOST_IP
from support.attesting import sign, signed_command
from support.key_service import RKT_IO
from support.launching import assert_one_line
from support.process import run

SCRIPT = "echo $ZONE $FIXED; cat /etc/resolv.conf; nc db.ns 7 < /dev/null"
OPEN = 'dns = "host"\nhost-variables = ["ZONE"]'


def text(site, more):
    return f"""
        program = "sh"
        arguments = ["-c", "{SCRIPT}"]
        console = true
        network = true
        memory = "256M"
        environment = {{ZONE = "default", FIXED = "fixed"}}
        root.verity = "{site.root_hash}"
        {more}
    """


def test_the_host_supplies_them(site, host, tmp_path):
    host.resolver.write_text("nameserver 127.0.0.53\nsearch svc.test\noptions ndots:5\n")
    host.serve_names("127.0.0.53", {"db.ns.svc.test": HOST_IP})
    host.serve(HOST_IP, 7, lambda _: b"found\n")
    bundle = sign(tmp_path, text(site, OPEN))
    words = signed_command(bundle, site.root, "--net=user")
    expected = "fixed\nnameserver 10.0.2.3\nsearch svc.test\noptions ndots:5\nfound\n"
    assert run(*host.command(*words)).stdout == f"default {expected}"
    assert run(*host.command(*words, "-e", "ZONE=a b=c")).stdout == f"a b=c {expected}"
    debug = ("run", tmp_path / "app.toml", "--sgx=emulated", "--net=user", "-eZONE=x", site.root)
    assert run(*host.command(*RKT_IO, *debug)).stdout == f"x {expected}"
    assert_one_line(run(*words, "-e", "FIXED=secret"), "--env FIXED: it is not among")


def test_without_the_owners_word_it_supplies_neither(site, host, tmp_path):
    words = signed_command(sign(tmp_path, text(site, "")), site.root, "--net=user")
    assert run(*host.command(*words)).stdout == "default fixed\n"
    assert_one_line(run(*words, "-e", "ZONE=x"), "not among the host-variables")
    assert_one_line(run(*words, "--dns", HOST_IP), 'lacks `dns = "host"`')


@pytest.mark.parametrize(
    ("top", "cause"),
    [
        ('dns = ["host", "192.0.2.1"]', 'either "host" or addresses'),
        ('host-variables = ["RKT_IO_INSTANCE"]', "only the key service sets"),
        ('host-variables = ["TOKEN"]', "TOKEN is a secret variable"),
        ('host-variables = ["A=b"]', "a name without ="),
        ("ports = [0]", "expected a port"),
    ],
)
def test_mistakes(site, top, cause):
    with pytest.raises(Error, match=cause):
        site.sign("wrong", top=f'program = "sh"\n{top}', more='secret-variables = ["TOKEN"]')
