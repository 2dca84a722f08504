"""A WebSocket server that does exactly what a test says, broken frames included."""

import base64
import contextlib
import hashlib
import json
import re
import socket
import struct
import threading

TEXT, BINARY, CLOSE, PING, PONG = 1, 2, 8, 9, 10
GUID = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


def frame(payload, opcode=TEXT, final=True, mask=b""):
    if not isinstance(payload, (str, bytes)):
        payload = json.dumps(payload)
    payload = payload.encode() if isinstance(payload, str) else payload
    size, masked = len(payload), 0x80 if mask else 0
    length = (
        bytes([masked | size])
        if size < 126
        else struct.pack(">BH", masked | 126, size)
        if size < 65536
        else struct.pack(">BQ", masked | 127, size)
    )
    return bytes([0x80 * final | opcode]) + length + mask + payload


class Peer:
    """One end of a connection. `number` counts the server's connections from 0."""

    def __init__(self, connection, number=0, mask=b""):
        self.socket, self.number, self.mask = connection, number, mask
        self.reader, self.lock = connection.makefile("rb"), threading.Lock()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def read(self, size):
        data = self.reader.read(size)
        if len(data) < size:
            raise ConnectionError("closed")
        return data

    def read_head(self):
        self.head = b""
        while not self.head.endswith(b"\r\n\r\n"):
            self.head += self.read(1)

    def accept(self, headers=b""):
        key = re.search(rb"Sec-WebSocket-Key: (\S+)", self.head)[1]
        self.write(
            b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            b"Sec-WebSocket-Accept: %s\r\n%s\r\n"
            % (base64.b64encode(hashlib.sha1(key + GUID).digest()), headers)
        )

    def write(self, data):
        with self.lock:
            self.socket.sendall(data)

    def send(self, payload, opcode=TEXT, final=True):
        self.write(frame(payload, opcode, final, self.mask))

    def send_close(self, code):
        self.send(struct.pack(">H", code) if code else b"", CLOSE)

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()

    def close(self):
        self.reader.close()
        self.socket.close()

    def read_frame(self):
        first, second = self.read(2)
        size = second & 127
        if size >= 126:
            size = int.from_bytes(self.read(2 if size == 126 else 8), "big")
        mask = (self.read(4) if second & 128 else bytes(4)) * (size // 4 + 1)
        payload = int.from_bytes(self.read(size), "big") ^ int.from_bytes(mask[:size], "big")
        return first & 15, payload.to_bytes(size, "big")

    def messages(self):
        """Yields data frames, and answers pings and the close."""
        while True:
            opcode, payload = self.read_frame()
            if opcode == CLOSE:
                self.close_code = int.from_bytes(payload[:2], "big")
                self.send(payload[:2], CLOSE)
                return
            if opcode == PING:
                self.send(payload, PONG)
            elif opcode != PONG:
                yield payload

    def idle(self):
        for _ in self.messages():
            pass


def connect(url):
    host, port = url.removeprefix("ws://").split(":")
    peer = Peer(socket.create_connection((host, int(port)), 10), mask=bytes(4))
    peer.write(
        b"GET / HTTP/1.1\r\nHost: x\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
    )
    peer.read_head()
    return peer


class Scripted:
    """Calls `script(peer)` on a thread for each connection, after the upgrade if `accept`."""

    def __init__(self, script=Peer.idle, accept=True, tls=None, reads_head=True):
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        if tls:
            self.listener = tls.wrap_socket(self.listener, True, do_handshake_on_connect=False)
        self.url = f"ws://127.0.0.1:{self.listener.getsockname()[1]}"
        self.script, self.accept, self.peers = script, accept, []
        self.reads_head = reads_head
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self):
        with contextlib.suppress(OSError):
            while True:
                self.peers.append(Peer(self.listener.accept()[0], len(self.peers)))
                threading.Thread(target=self.serve, args=self.peers[-1:], daemon=True).start()

    def serve(self, peer):
        with contextlib.suppress(OSError), contextlib.closing(peer):
            if self.reads_head:
                peer.read_head()
            if self.accept:
                peer.accept()
            self.script(peer)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
