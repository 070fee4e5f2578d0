# SPDX-License-Identifier: GPL-2.0
"""curl in the enclave, against a server on the host."""

import hashlib
import random
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from software.driving import Console
from support import HOST_IP

TREE = "tools"
DATA = random.Random(0).randbytes(4 << 20)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.answer(DATA)

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(b"intact" if body == DATA else b"changed")


@pytest.fixture
def server(tap, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    with ThreadingHTTPServer((HOST_IP, 443), Handler, bind_and_activate=False) as made:
        made.socket.close()
        made.socket = context.wrap_socket(tap.socket(), server_side=True)
        made.socket.bind(made.server_address)
        made.server_activate()
        threading.Thread(target=made.serve_forever, args=[0.01]).start()
        yield
        made.shutdown()


def test_https_both_ways(disk, tap, server, certificate):
    curl = f"curl -sS --fail --cacert cert.pem https://{HOST_IP}/"
    with Console(disk, tap) as console:
        console.write("cert.pem", certificate[0].read_text())
        digest = console.do(f"{curl} | tee data | sha256sum").split()[0]
        assert digest == hashlib.sha256(DATA).hexdigest()
        assert console.do(f"{curl} -T data") == "intact"
        # An unknown issuer, and a closed port, which takes the resolver's thread to find.
        console.do("openssl req -config /dev/null -x509 -noenc -subj /CN=other -keyout k -out ca")
        assert console.do(f"curl -s --cacert ca https://{HOST_IP}/ || echo $?") == "60\n"
        console.do(f"echo {HOST_IP} peer.test >> /etc/hosts")
        assert console.do("curl -s http://peer.test/ || echo $?") == "7\n"
        console.finish()
