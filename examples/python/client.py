"""A farcall client, written from docs/protocol.md alone. Needs Python 3.11.

Given the invite of `outpost serve`, it joins, prints the world, builds a turret, steers and hears its ship move.
It ignores datagrams, so it learns a `latest` field's value only at first sight, with a call, or at rest.
"""

import asyncio
import base64
import hashlib
import io
import logging
import re
import ssl
import sys
from collections import defaultdict
from typing import Any

import msgpack
from aioquic.asyncio.client import connect
from aioquic.asyncio.protocol import QuicConnectionProtocol
from aioquic.quic import events
from aioquic.quic.configuration import QuicConfiguration
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

GOODBYE, ANSWER, REFUSAL, STAMP, APPEAR, PART, CHANGE, EFFECT = range(8)
OWNER, DESPAWN, HIDE, DETACH, NOTICE, PING, PONG, ACK, CALL = range(8, 17)
PLAIN, AWAITED, RELAYED, LATEST = range(4)
INVITE = r"farcall://(\[[0-9a-fA-F:.]+\]|[\w.-]+):(\d{1,5})/([a-z2-7]{52})"


class Failure(Exception):
    """Something to tell the user, without a traceback."""


def say(text: str) -> None:
    """Escapes, so that a peer's text cannot steer the terminal or forge a line."""
    print("".join(c if " " <= c <= "~" else ascii(c)[1:-1] for c in text), flush=True)


def numbers(*values: int) -> bytes:
    out = bytearray()
    for value in values:
        while value > 127:
            out.append(value & 127 | 128)
            value >>= 7
        out.append(value)
    return bytes(out)


class Reader(io.BytesIO):
    def number(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            if not (byte := self.read(1)):
                raise EOFError("a number is cut short")
            value |= (byte[0] & 127) << shift
            if byte[0] < 128:
                return value
        raise ValueError("a number is too long")

    def value(self) -> Any:
        start = self.tell()
        unpacker = msgpack.Unpacker(self, strict_map_key=False, read_size=1024)
        value = unpacker.unpack()
        self.seek(start + unpacker.tell())
        return value


class Part:
    def __init__(self, number: int, origin: int, of: dict[str, Any]) -> None:
        self.object, self.type, self.fields = number, of, dict[str, Any]()
        self.id = (origin + number) % 2**64

    def __str__(self) -> str:
        return f"{self.type['name']}#{self.id}"


class Link(QuicConnectionProtocol):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.events: asyncio.Queue[events.QuicEvent] = asyncio.Queue()

    def quic_event_received(self, event: events.QuicEvent) -> None:
        self.events.put_nowait(event)


class Client:
    def __init__(self, link: Link, fingerprint: str) -> None:
        self.link, self.fingerprint = link, fingerprint
        self.lane0 = link.quic_connection.get_next_available_stream_id(is_unidirectional=True)
        self.streams: dict[int, bytearray] = defaultdict(bytearray)  # The lane, then what has not yet run.
        self.welcome: dict[str, Any] = {}
        self.methods: list[tuple[str, dict[str, Any]]] = []
        self.owners: dict[int, int] = {}
        self.parts: dict[int, Part] = {}
        self.answers: dict[int, Any] = {}
        self.heard: dict[str, str] = {}
        self.batches = self.requests = 0
        self.synced = False

    def send(self, body: bytes, lead: bytes = b"") -> None:
        self.link.quic_connection.send_stream_data(self.lane0, lead + numbers(len(body)) + body)
        self.link.transmit()

    def send_frame(self, head: list[int], value: Any) -> None:
        self.send(numbers(0, *head) + msgpack.packb(value))

    async def step(self) -> None:
        match await self.link.events.get():
            case events.HandshakeCompleted(peer_certificates=[leaf, *_]):
                key = leaf.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
                found = base64.b32encode(hashlib.sha256(key).digest()).decode().rstrip("=").lower()
                if found != self.fingerprint:
                    raise Failure(f"wrong fingerprint: the server's is {found}, which is not the invite's")
                self.send(msgpack.packb({"schema": 0, "rounds_floats": True}), lead=b"\0")
            case events.StreamDataReceived(stream_id=stream, data=data):
                self.streams[stream] += data
                while any(self.take(buffer) for buffer in self.streams.values()):
                    pass
            case events.ConnectionTerminated(error_code=code, reason_phrase=reason):
                raise Failure(f"the connection closed with code {code}: {reason}")

    def take(self, buffer: bytearray) -> bool:
        """Runs a stream's next message, if it is whole and its turn has come."""
        head = Reader(buffer[1:11])
        try:
            length = head.number()
        except EOFError:
            return False
        start = 1 + head.tell()
        if len(buffer) < start + length or (buffer[0] and not self.welcome):
            return False
        body = Reader(buffer[start : start + length])
        if not self.welcome:
            self.greeted(body.value())
        else:
            body.number()  # TIME
            if buffer[0] and body.number() > self.batches:
                return False
            self.run(body)
            self.batches += buffer[0] == 0
        del buffer[1 : start + length]
        return True

    def greeted(self, greeting: dict[str, Any]) -> None:
        if "welcome" not in greeting:
            raise Failure(f"the server did not let us in: {greeting}")
        self.welcome = greeting["welcome"]
        types = self.welcome["table"]["types"]
        self.methods = [(f"{t['name']}.{m['name']}", m) for t in types for m in t["methods"]]

    def run(self, body: Reader) -> None:
        end, args = len(body.getvalue()), list[Any]()
        while body.tell() < end:
            code = body.number()
            if code >= CALL:
                args = self.called(body, *divmod(code - CALL, 4))
            elif code == GOODBYE:
                raise Failure(f"the server said goodbye: {body.value()!r}")
            elif code == ANSWER:
                request = body.number()
                self.answers[request] = body.value()
            elif code == REFUSAL:
                _request, method, _handle = body.number(), body.number(), body.number()
                raise Failure(f"the server refused {self.methods[method][0]}: {body.value()!r}")
            elif code == STAMP:
                body.number()
            elif code in (APPEAR, OWNER):
                obj = body.number()
                self.owners[obj] = self.welcome["origin"] + body.number()
            elif code == PART:
                obj, handle = body.number(), body.number()
                of = self.welcome["table"]["types"][body.number()]
                part = self.parts[handle] = Part(obj, self.welcome["origin"], of)
                self.read_fields(body, part, args)
                say(f"object {part}{' (mine)' * self.owns(obj)} {part.fields}")
            elif code in (CHANGE, EFFECT):
                self.read_fields(body, self.parts.get(body.number()), args)
            elif code in (DESPAWN, HIDE):
                obj = body.number()
                self.parts = {h: p for h, p in self.parts.items() if p.object != obj}
            elif code == DETACH:
                self.parts.pop(body.number(), None)
            elif code == NOTICE:
                self.synced |= body.value() == "synced"
            else:
                raise ValueError(f"a server does not send frame {code}")

    def owns(self, obj: int) -> bool:
        return bool(self.owners.get(obj) == self.welcome["peer"])

    def read_fields(self, body: Reader, part: Part | None, args: list[Any]) -> None:
        while entry := body.number():
            if entry == 1:
                body.number()  # JUMPS matters only to a client that interpolates.
                continue
            value = args[body.number()] if entry % 2 else body.value()
            if part:
                part.fields[part.type["fields"][entry // 2 - 1]["name"]] = value

    def called(self, body: Reader, method: int, form: int) -> list[Any]:
        """Reads a call from the server, notes its event and returns its arguments."""
        handle = body.number()
        request = body.number() if form == AWAITED else 0
        for _ in range({RELAYED: 1, LATEST: 2}.get(form, 0)):
            body.number()  # The caller, and the stamp.
        args: list[Any] = body.value()
        if request:
            self.send_frame([REFUSAL, request, method, handle], "no_handler")
        spec = self.methods[method][1]
        if spec["event"] and (part := self.parts.get(handle)):
            self.heard[f"{spec['event']} on {part}"] = str({a["name"]: v for a, v in zip(spec["args"], args)})
        return args

    async def call(self, name: str, args: list[Any]) -> Part:
        """Calls `Type.method` on our own part of that type, and prints the reply."""
        names, of = [known for known, _ in self.methods], name.rpartition(".")[0]
        handle, part = next((h, p) for h, p in self.parts.items() if p.type["name"] == of and self.owns(p.object))
        self.requests += 1
        self.send_frame([CALL + 4 * names.index(name) + AWAITED, handle, self.requests], args)
        while self.requests not in self.answers:
            await self.step()
        say(f"reply to {name}: {self.answers[self.requests]!r}")
        return part


async def play(text: str) -> None:
    if not (invite := re.fullmatch(INVITE, text.strip(), re.ASCII)):
        raise Failure("bad invite: expected farcall://HOST:PORT/FINGERPRINT")
    # The fingerprint stands in for a chain. TLS still proves that the server holds the key.
    config = QuicConfiguration(alpn_protocols=["farcall/1"], verify_mode=ssl.CERT_NONE, max_datagram_frame_size=65535)
    dial = connect(invite[1].strip("[]"), int(invite[2]), configuration=config, create_protocol=Link)
    async with asyncio.timeout(10), dial as link:
        assert isinstance(link, Link)
        client = Client(link, invite[3])
        while not client.synced:
            await client.step()
        await client.call("Ship.build", ["Turret", [30, 0]])
        event = f"Moved on {await client.call('Ship.steer', [[-180, 60]])}"
        while event not in client.heard:
            await client.step()
        say(f"heard {event}: {client.heard[event]}")


if __name__ == "__main__":
    logging.getLogger("quic").disabled = True  # It would print a peer's close reason unescaped.
    try:
        asyncio.run(play(" ".join(sys.argv[1:])))
    except (Failure, OSError) as error:
        say(f"error: {str(error) or 'the server did not answer in time'}")
        sys.exit(1)
