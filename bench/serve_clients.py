"""Many kept-alive connections to `/predict` on one thread, doing as little as a client can."""

import json
import resource
import selectors
import socket
import time
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, Self

PATIENCE_SECONDS = 300
MOST_CONNECTIONS = 1000


def request(inputs: str | list[list[str]]) -> bytes:
    body = json.dumps({"inputs": inputs}, ensure_ascii=False).encode()
    return b"POST /predict HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


class Run(NamedTuple):
    requests: int
    seconds: float
    own_cpu_seconds: float

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


class Clients:
    def __init__(self, port: int) -> None:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, MOST_CONNECTIONS + 24), hard))
        self.port = port
        self.selector = selectors.DefaultSelector()
        self.idle: list[socket.socket] = []
        # What has come of each unfinished answer.
        self.busy: dict[socket.socket, bytes] = {}
        self.outcomes: Counter[str] = Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for connection in [*self.idle, *self.busy]:
            connection.close()
        self.selector.close()

    def send(self, message: bytes) -> None:
        if self.idle:
            connection = self.idle.pop()
        else:
            connection = socket.create_connection(("127.0.0.1", self.port))
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.selector.register(connection, selectors.EVENT_READ, connection)
        connection.sendall(message)
        self.busy[connection] = b""

    def receive(self, timeout: float = PATIENCE_SECONDS) -> None:
        ready = self.selector.select(timeout)
        if not ready and timeout == PATIENCE_SECONDS:
            raise SystemExit("the server stopped answering")
        for key, _ in ready:
            connection = key.data
            more = connection.recv(1 << 16)
            if not more:
                self.forget(connection)
                continue
            answer = self.busy[connection] = self.busy[connection] + more
            head, _, body = answer.partition(b"\r\n\r\n")
            if body and len(body) == int(head.partition(b"content-length: ")[2].partition(b"\r")[0]):
                self.outcomes[head[9:12].decode()] += 1
                del self.busy[connection]
                self.idle.append(connection)

    def forget(self, connection: socket.socket) -> None:
        """The server may close a connection that has long been idle, and no other."""
        if self.busy.pop(connection, None) is None:
            self.idle.remove(connection)
        else:
            self.outcomes["closed"] += 1
        self.selector.unregister(connection)
        connection.close()

    def keep_busy(self, messages: list[bytes], connections: int) -> Run:
        """Each connection sends its next request on getting an answer, and every answer must be a 200."""
        self.receive(0)
        started, cpu_before = time.perf_counter(), time.process_time()
        for message in messages:
            while len(self.busy) >= connections:
                self.receive()
            self.send(message)
        self.finish()
        run = Run(len(messages), time.perf_counter() - started, time.process_time() - cpu_before)
        if set(self.outcomes) != {"200"}:
            raise SystemExit(f"not every request was served: {dict(self.outcomes)}")
        return run

    def offer(self, messages: Iterator[bytes], rate: float, seconds: float) -> float:
        """Sends at `rate` whatever the answers, on as many connections as that takes. Returns the rate reached."""
        started, sent = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - started) < seconds:
            due = min(int(rate * elapsed) - sent, MOST_CONNECTIONS - len(self.busy))
            for _ in range(due):
                self.send(next(messages))
            sent += due
            self.receive(0.001)
        self.finish()
        return sent / elapsed

    def finish(self) -> None:
        while self.busy:
            self.receive()
