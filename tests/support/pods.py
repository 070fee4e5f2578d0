# SPDX-License-Identifier: GPL-2.0
"""A pod's network namespace and its node's, joined as the plug-ins of a cluster join them."""

from typing import Self

from .netns import Namespace

NODE_IP, POD_IP, FAR_IP = "192.0.2.1", "192.0.2.2", "198.51.100.7"
NODE_IP6, POD_IP6 = "2001:db8::1", "2001:db8::2"
NODE_MAC = "ee:ee:ee:ee:ee:ee"
# It belongs to no interface, so only a permanent neighbour leads there.
MADE_UP_GATEWAY = "203.0.113.1"


class Node(Namespace):
    """It also has FAR_IP, which the pod reaches only by its default route."""

    def __init__(self, pod: Namespace) -> None:
        super().__init__(pod)
        self.pod = pod
        pod.ip("address", "flush", "dev", "lo", "scope", "global")
        far_end = ("peer", "eth0", "netns", str(pod.pid))
        self.ip("link", "add", "pod0", "address", NODE_MAC, "type", "veth", *far_end)
        self._bring_up("pod0", (f"{NODE_IP}/24", f"{NODE_IP6}/64"), 1450)
        self.ip("address", "add", f"{FAR_IP}/32", "dev", "lo")

    def __exit__(self, *details: object) -> None:
        self.pod.__exit__(*details)
        super().__exit__(*details)

    def bridge(self) -> Self:
        self.pod._bring_up("eth0", (f"{POD_IP}/24", f"{POD_IP6}/64"), 1450)
        self.pod.ip("route", "add", "default", "via", NODE_IP)
        self.pod.ip("route", "add", "default", "via", NODE_IP6)
        return self

    def route(self) -> Self:
        """Nothing is on the pod's link, not even its own network."""
        pod, gateway = self.pod, MADE_UP_GATEWAY
        pod._bring_up("eth0", (f"{POD_IP}/32",), 1450)
        pod.ip("route", "add", gateway, "dev", "eth0", "scope", "link")
        pod.ip("route", "add", "default", "via", gateway)
        pod.ip("neighbour", "add", gateway, "lladdr", NODE_MAC, "dev", "eth0", "nud", "permanent")
        return self
