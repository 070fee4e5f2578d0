# SPDX-License-Identifier: GPL-2.0
"""Reads the pages of --metrics from within a network namespace."""

import http.client
import socket

from prometheus_client.parser import text_string_to_metric_families


def get(namespace, ip, port, path):
    """The status and the text, or (0, "") if nobody listens."""
    client = http.client.HTTPConnection(ip, port)
    with namespace.socket(socket.AF_INET6 if ":" in ip else socket.AF_INET) as client.sock:
        client.sock.settimeout(30)
        try:
            client.sock.connect((ip, port))
        except ConnectionRefusedError:
            return 0, ""
        client.request("GET", path)
        response = client.getresponse()
        return response.status, response.read().decode()


def scrape(namespace, ip, port):
    """By each sample's name without rkt_io_, and the values of its labels."""
    status, text = get(namespace, ip, port, "/metrics")
    assert status == 200
    families = list(text_string_to_metric_families(text))
    assert all(each.type in ("counter", "gauge") and each.documentation for each in families)
    return {
        " ".join((sample.name.removeprefix("rkt_io_"), *sample.labels.values())): sample.value
        for family in families
        for sample in family.samples
    }
