# SPDX-License-Identifier: GPL-2.0
"""The signed settings of the key service and of TLS."""

import pytest
from rkt_io.host import Error
from rkt_io.production.configuration import read_configuration
from rkt_io.production.records import Tag

TEXT = f"""\
program = "app"
root.verity = "{"ab" * 32}"
wireguard.address = "10.7.0.2/24"
wireguard.peer = [{{public-key = "{"A" * 42}E=", allowed-ips = "10.7.0.1/32"}}]
[owner]
public-key = "MCowBQYDK2VwAyEAGb9ECWmEzf6FQbrBZ9w7lshQhqowtrbLDFw4rXAxZuE="
secret-files = "password"
key-service = true
anchor-lag = 8
[tls]
names = ["db.example.org", "fd00::7"]
"""


@pytest.fixture
def read(tmp_path):
    def read(old="", new=""):
        assert old in TEXT
        (tmp_path / "app.toml").write_text(TEXT.replace(old, new, 1))
        return read_configuration(tmp_path / "app.toml")

    return read


def test_values_and_their_spellings(read):
    assert (read().anchor_lag(), read().texts(Tag.TLS_NAME)) == (8, ["db.example.org", "fd00::7"])
    assert read('"db.example.org", "fd00::7"', '" DB.Example.org", "FD00:0::7"') == read()
    assert read("lag = 8", "lag = 0") == read("anchor-lag = 8", "") != read()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("= true", "= false", ":9: anchor-lag needs `key-service = true`"),
        ("key-service = true\nanchor-lag = 8", "\n", ":10: [tls] needs `key-service = true`"),
        ("= true", '= "192.0.2.1:7400"', ":8: key-service: expected true or false"),
        ("lag = 8", "lag = -1", ":9: anchor-lag: expected a number from 0 to 1000000"),
        ("anchor-lag = 8", "port = 51820", ":9: the enclave anchors from UDP port 51820"),
        ('"password"', '"tls"', ":7: with [tls], /run/secrets/tls is taken"),
        ('["db.example.org", "fd00::7"]', "[]", ":10: [tls] needs names"),
        *(
            ("db.example.org", name, ":11: names: expected a host name")
            for name in (
                "",
                "a..b",
                "a.",
                "-a",
                "a,b",
                "a.*.b",
                "a:443",
                "1.2.3.400",
                "bücher.test",
            )
        ),
    ],
)
def test_mistakes_name_their_line(read, old, new, message):
    with pytest.raises(Error) as error:
        read(old, new)
    assert message in str(error.value)
