# SPDX-License-Identifier: GPL-2.0
"""A caching service for collateral, on loopback."""

import contextlib
import http.server
import threading
from urllib.parse import quote as escape


@contextlib.contextmanager
def mock_pccs(parts, monkeypatch):
    """Serves a MockPlatform's collateral. Gives its URL, and the list of what was asked for."""

    def statement(name, label):
        return f'{{"{label}":{parts[name]},"signature":"{parts[f"{name}_signature"]}"}}'.encode()

    asked = []
    pages = {
        "pckcrl": bytes.fromhex(parts["pck_crl"]),
        "rootcacrl": parts["root_ca_crl"].encode(),
        "tcb": statement("tcb_info", "tcbInfo"),
        "identity": statement("qe_identity", "enclaveIdentity"),
    }

    class Pccs(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("SGX-PCK-CRL-Issuer-Chain", escape(parts["pck_crl_issuer_chain"]))
            for name in ("TCB-Info", "SGX-Enclave-Identity"):
                self.send_header(f"{name}-Issuer-Chain", escape(parts["tcb_info_issuer_chain"]))
            self.end_headers()
            self.wfile.write(pages[self.path.partition("?")[0].rpartition("/")[2]])

    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Pccs) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()
