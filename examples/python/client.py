"""A farcall client, written from docs/protocol.md alone. Needs Python 3.11.

It joins, prints the world, makes each call in turn and waits for an event. For the outpost example:

    client.py INVITE --call Ship.build '["Turret", [30, 0]]' --call Ship.steer '[[-180, 60]]' --hear Moved
"""

import argparse
import asyncio
import base64
import hashlib
import io
import json
import logging
import re
import ssl
import sys
from collections import defaultdict
from dataclasses import dataclass, field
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
WRAP = 2**64
INVITE = r"farcall://(\[[0-9a-fA-F:.]+\]|[\w.-]+):(\d{1,5})/([a-z2-7]{52})(?:/([a-z2-7]{26}))?"


class Failure(Exception):
    """Something to tell the user, without a traceback."""


def escaped(text: str) -> str:
    """Keeps a peer's text from steering the terminal or forging a line."""
    return "".join(c if " " <= c <= "~" else ascii(c)[1:-1] for c in text)


def say(text: str) -> None:
    print(escaped(text), flush=True)


def numbers(*values: int) -> bytes:
    out = bytearray()
    for value in values:
        while value > 127:
            out.append(value & 127 | 128)
            value >>= 7
        out.append(value)
    return bytes(out)


def older(a: int, b: int) -> bool:
    return (a - b) % WRAP >= WRAP // 2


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
        # A map's keys may be arrays or maps, which a dict cannot hold, so those become text.
        def to_dict(pairs: Any) -> dict[Any, Any]:
            return {repr(k) if isinstance(k, list | dict) else k: v for k, v in pairs}

        start = self.tell()
        unpacker = msgpack.Unpacker(self, strict_map_key=False, object_pairs_hook=to_dict, read_size=1024)
        value = unpacker.unpack()
        self.seek(start + unpacker.tell())
        return value


@dataclass
class Part:
    object: int
    type: dict[str, Any]
    fields: dict[str, Any] = field(default_factory=dict)
    # By field name, or by (method, caller) for `latest` calls.
    stamps: dict[str | tuple[int, int], int] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.type['name']}#{self.object}"


class Link(QuicConnectionProtocol):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.events: asyncio.Queue[events.QuicEvent] = asyncio.Queue()

    def quic_event_received(self, event: events.QuicEvent) -> None:
        self.events.put_nowait(event)


class Client:
    def __init__(self, link: Link, fingerprint: str, hello: dict[str, Any]) -> None:
        self.link, self.fingerprint, self.hello = link, fingerprint, hello
        self.lane0 = link.quic_connection.get_next_available_stream_id(is_unidirectional=True)
        self.streams: dict[int, bytearray] = defaultdict(bytearray)  # The lane, then what has not yet run.
        self.welcome: dict[str, Any] = {}
        self.methods: list[tuple[str, dict[str, Any]]] = []
        self.owners: dict[int, int] = {}
        self.parts: dict[int, Part] = {}
        self.answers: dict[int, Any] = {}
        self.heard: dict[str, str] = {}
        self.batches = self.stamp = self.requests = 0
        self.synced = False

    def send(self, body: bytes, lead: bytes = b"") -> None:
        self.link.quic_connection.send_stream_data(self.lane0, lead + numbers(len(body)) + body)
        self.link.transmit()

    def send_frame(self, head: list[int], value: Any) -> None:
        batch = numbers(0, *head) + msgpack.packb(value)
        if len(batch) >= self.welcome["message_bytes"]:
            raise Failure("the call is larger than the server takes")
        self.send(batch)

    async def step(self) -> None:
        match await self.link.events.get():
            case events.HandshakeCompleted(peer_certificates=[leaf, *_]):
                key = leaf.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
                found = base64.b32encode(hashlib.sha256(key).digest()).decode().rstrip("=").lower()
                if found != self.fingerprint:
                    raise Failure(f"wrong fingerprint: the server's is {found}, which is not the invite's")
                self.send(msgpack.packb(self.hello), lead=b"\0")
            case events.StreamDataReceived(stream_id=stream, data=data):
                self.streams[stream] += data
                while any(self.take(buffer) for buffer in self.streams.values()):
                    pass
            case events.DatagramFrameReceived(data=data) if self.welcome:
                body = Reader(data)
                _time, _after, stamp = body.number(), body.number(), body.number()
                self.run(body, stamp)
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
            self.run(body, None)
            self.batches += buffer[0] == 0
        del buffer[1 : start + length]
        return True

    def greeted(self, greeting: dict[str, Any]) -> None:
        if "welcome" not in greeting:
            raise Failure(f"the server did not let us in: {greeting}")
        self.welcome = greeting["welcome"]
        types = self.welcome["table"]["types"]
        self.methods = [(f"{t['name']}.{m['name']}", m) for t in types for m in t["methods"]]
        say(f"joined {self.welcome['server_name']!r} as peer {self.welcome['peer']}")

    def whole(self, short: int) -> int:
        return int(self.welcome["origin"] + short) % WRAP

    def run(self, body: Reader, datagram_stamp: int | None) -> None:
        """Runs the frames of one batch or datagram."""
        end, args = len(body.getvalue()), list[Any]()
        while body.tell() < end:
            code = body.number()
            stamp = self.stamp if datagram_stamp is None else datagram_stamp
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
                self.stamp = body.number()
            elif code in (APPEAR, OWNER):
                obj, peer = self.whole(body.number()), body.number()
                self.owners[obj] = peer and self.whole(peer)
                if code == OWNER and not self.owns(obj):
                    for part in (p for p in self.parts.values() if p.object == obj):
                        for name in (f["name"] for f in part.type["fields"] if f["holders"] == "owner"):
                            part.fields.pop(name, None)
            elif code == PART:
                obj, handle = self.whole(body.number()), body.number()
                part = self.parts[handle] = Part(obj, self.welcome["table"]["types"][body.number()])
                self.read_fields(body, part, stamp, args)
                say(f"object {part}{' (mine)' * self.owns(obj)} {part.fields}")
            elif code in (CHANGE, EFFECT):
                self.read_fields(body, self.parts.get(body.number()), stamp, args)
            elif code in (DESPAWN, HIDE):
                obj = self.whole(body.number())
                self.owners.pop(obj, None)
                self.parts = {h: p for h, p in self.parts.items() if p.object != obj}
            elif code == DETACH:
                self.parts.pop(body.number(), None)
            elif code == NOTICE:
                self.synced |= body.value() == "synced"
            elif code in (PONG, ACK):
                for _ in range(3 if code == PONG else 2):
                    body.number()
            else:
                raise ValueError(f"a server does not send frame {code}")

    def owns(self, obj: int) -> bool:
        return bool(self.owners.get(obj) == self.welcome["peer"])

    def read_fields(self, body: Reader, part: Part | None, stamp: int, args: list[Any]) -> None:
        while entry := body.number():
            if entry == 1:
                body.number()  # JUMPS matters only to a client that interpolates.
                continue
            value = args[body.number()] if entry % 2 else body.value()
            if part:
                spec = part.type["fields"][entry // 2 - 1]
                if not (spec["latest"] and older(stamp, part.stamps.get(spec["name"], stamp))):
                    part.fields[spec["name"]], part.stamps[spec["name"]] = value, stamp

    def called(self, body: Reader, method: int, form: int) -> list[Any]:
        """Reads a call from the server, notes its event and returns its arguments."""
        handle = body.number()
        request = body.number() if form == AWAITED else 0
        caller = body.number() if form in (RELAYED, LATEST) else 0
        stamp = body.number() if form == LATEST else None
        args: list[Any] = body.value()
        if request:
            self.send_frame([REFUSAL, request, method, handle], "no_target")  # This client implements no methods.
        if not (part := self.parts.get(handle)):
            return args
        if stamp is not None:
            if not older(part.stamps.get((method, caller), stamp - 1), stamp):
                return args
            part.stamps[method, caller] = stamp
        spec = self.methods[method][1]
        if spec["event"]:
            named = {a["name"]: value for a, value in zip(spec["args"], args)}
            self.heard[f"{spec['event']} on {part}"] = str(named)
        return args

    async def call(self, name: str, args: list[Any]) -> Part:
        """Calls `Type.method` on our own part of that type, or else on any, and prints the reply."""
        names = [known for known, _ in self.methods]
        if name not in names:
            raise Failure(f"no method {name}; the server has {', '.join(names)}")
        found = [(h, p) for h, p in self.parts.items() if p.type["name"] == name.rpartition(".")[0]]
        if not found:
            raise Failure(f"no object in sight has {name}")
        handle, part = max(found, key=lambda pair: self.owns(pair[1].object))
        self.requests += 1
        self.send_frame([CALL + 4 * names.index(name) + AWAITED, handle, self.requests], args)
        while self.requests not in self.answers:
            await self.step()
        say(f"reply to {name}: {self.answers[self.requests]!r}")
        return part


async def play(options: argparse.Namespace) -> None:
    invite = re.fullmatch(INVITE, options.invite.strip(), re.ASCII)
    if not invite or not 0 < int(invite[2]) < 65536:
        raise Failure("bad invite: expected farcall://HOST:PORT/FINGERPRINT, and perhaps /TICKET")
    host, port, fingerprint, ticket = invite.groups()
    hello: dict[str, Any] = {"schema": 0, "name": "python", "rounds_floats": True}
    if ticket:
        seat = base64.b32decode(ticket.upper() + "======")
        hello["ticket"] = msgpack.ExtType(3, seat) if any(seat[:8]) else int.from_bytes(seat)
    try:
        calls = [(name, json.loads(text)) for name, text in options.call]
        if not all(isinstance(args, list) and msgpack.packb(args) for _, args in calls):
            raise ValueError("not an array")
    except (ValueError, OverflowError) as error:
        raise Failure(f"bad arguments: expected a JSON array ({error})") from error

    # The fingerprint stands in for a chain. TLS still proves that the server holds the key.
    config = QuicConfiguration(alpn_protocols=["farcall/1"], verify_mode=ssl.CERT_NONE, max_datagram_frame_size=65535)
    dial = connect(host.strip("[]"), int(port), configuration=config, create_protocol=Link, wait_connected=False)
    async with dial as link:
        assert isinstance(link, Link)
        link.transmit()
        client, awaited = Client(link, fingerprint, hello), f"answer from {host}:{port}"
        try:
            async with asyncio.timeout(options.timeout):
                while not client.synced:
                    await client.step()
                for name, args in calls:
                    awaited = f"reply to {name}"
                    client.heard.clear()
                    part = await client.call(name, args)
                awaited = f"event {(event := f'{options.hear} on {part}')}"
                while event not in client.heard:
                    await client.step()
                say(f"heard {event}: {client.heard[event]}")
                say(f"now {part} {part.fields}")
        except TimeoutError:
            raise Failure(f"silence: no {awaited} within {options.timeout:g} s") from None
        except (ValueError, LookupError, TypeError, EOFError, msgpack.UnpackException) as error:
            raise Failure(f"the server broke the protocol: {error!r}") from error
        finally:
            if client.welcome and not link.quic_connection.is_closing():
                client.send_frame([GOODBYE], "left")
                link.quic_connection.send_stream_data(client.lane0, b"", end_stream=True)
                link.transmit()
                link.close(0, "left")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("invite")
    parser.add_argument("--call", nargs=2, action="append", required=True, metavar=("TYPE.METHOD", "JSON_ARRAY"))
    parser.add_argument("--hear", required=True, metavar="EVENT", help="an event on the last call's object")
    parser.add_argument("--timeout", type=float, default=10, metavar="SECONDS", help="for the whole run")
    logging.getLogger("quic").disabled = True  # It would print a peer's close reason unescaped.
    try:
        asyncio.run(play(parser.parse_args()))
    except (Failure, OSError, UnicodeError) as error:
        sys.exit(escaped(f"error: {error}"))


if __name__ == "__main__":
    main()
