"""Opens a tunnel through a SOCKS5 proxy (RFC 1928), with a password if there is one (RFC 1929)."""

import asyncio
import socket
from base64 import b64decode
from ipaddress import ip_address

from crawlpolicy.downloader.http1.errors import ProxyFault

_VERSION, _CONNECT = 5, 1
_NO_PASSWORD, _PASSWORD = 0, 2
_IPV4, _NAME, _IPV6 = 1, 3, 4
_REFUSALS = {
    2: "its rules forbid it",
    3: "the network is unreachable",
    4: "the host is unreachable",
    5: "the host refused the connection",
    6: "it timed out",
}


async def open_socks_tunnel(
    stream: socket.socket, name: str, port: int, credentials: bytes | None
) -> None:
    """`credentials` is a Proxy-Authorization value, the form in which Scrapy passes them on."""
    methods = [_NO_PASSWORD, _PASSWORD] if credentials else [_NO_PASSWORD]
    version, method = await _ask(stream, bytes([_VERSION, len(methods), *methods]), 2)
    if version != _VERSION:
        raise ProxyFault("it does not speak SOCKS5")
    if method not in methods:
        raise ProxyFault("it wants a user and password, or another way to log in")
    if credentials and method == _PASSWORD:
        user, _, password = b64decode(credentials.split()[-1]).partition(b":")
        _, status = await _ask(stream, b"\1" + _counted(user) + _counted(password), 2)
        if status:
            raise ProxyFault("it refused the user and password")
    request = bytes([_VERSION, _CONNECT, 0]) + _address(name) + port.to_bytes(2)
    _, status, _, kind = await _ask(stream, request, 4)
    if status:
        raise ProxyFault(f"it refused the tunnel: {_REFUSALS.get(status, f'error {status}')}")
    # The address and port that the proxy connects from come last.
    length = {_IPV4: 4, _IPV6: 16}.get(kind) or (await _read(stream, 1))[0]
    await _read(stream, length + 2)


def _address(name: str) -> bytes:
    try:
        address = ip_address(name)
    except ValueError:
        return bytes([_NAME]) + _counted(name.encode())
    return bytes([_IPV4 if address.version == 4 else _IPV6]) + address.packed


def _counted(value: bytes) -> bytes:
    if len(value) > 255:
        raise ProxyFault("SOCKS5 takes no host name, user or password of over 255 bytes")
    return bytes([len(value)]) + value


async def _ask(stream: socket.socket, message: bytes, answer_bytes: int) -> bytes:
    await asyncio.get_running_loop().sock_sendall(stream, message)
    return await _read(stream, answer_bytes)


async def _read(stream: socket.socket, count: int) -> bytes:
    data = b""
    while len(data) < count:
        if not (more := await asyncio.get_running_loop().sock_recv(stream, count - len(data))):
            raise ProxyFault("it closed the connection; check that it speaks SOCKS5")
        data += more
    return data
