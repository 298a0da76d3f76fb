"""Joins network namespaces as the internet would, with 25 ms between any two. Not every kernel has netem.

Each argument is NAMESPACE=ADDRESS[,ADDRESS..]. That namespace gets an interface `out`, and the packets for those
addresses. It prints "ready", and runs until it is killed.
"""

import fcntl
import os
import select
import socket
import struct
import subprocess
import sys
import time
from collections import deque

DELAY = 0.025
TUNSETIFF = 0x400454CA
IFF_TUN_WITHOUT_INFO = 0x1001


def open_interface(namespace: str) -> int:
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH", b"new", IFF_TUN_WITHOUT_INFO))
    subprocess.run(["ip", "link", "set", "new", "netns", namespace, "name", "out", "up"], check=True)
    return device


def main() -> None:
    routes: dict[bytes, int] = {}
    for argument in sys.argv[1:]:
        namespace, _, addresses = argument.partition("=")
        routes |= dict.fromkeys(map(socket.inet_aton, addresses.split(",")), open_interface(namespace))
    print("ready", flush=True)

    on_the_way: deque[tuple[float, int, bytes]] = deque()
    while True:
        pause = max(0.0, on_the_way[0][0] - time.monotonic()) if on_the_way else None
        for device in select.select(list(set(routes.values())), [], [], pause)[0]:
            packet = os.read(device, 2048)
            if packet[0] >> 4 == 4 and (target := routes.get(packet[16:20])):
                on_the_way.append((time.monotonic() + DELAY, target, packet))
        while on_the_way and on_the_way[0][0] <= time.monotonic():
            _, target, packet = on_the_way.popleft()
            os.write(target, packet)


main()
