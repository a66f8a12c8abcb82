"""One address in front of a server, as a load balancer gives."""

import socket
import threading
from contextlib import suppress

DUMP_COMMANDS = (0x12, 0x1E)


def read_packet(file):
    header = file.read(4)
    return header + file.read(int.from_bytes(header[:3], "little"))


class Relay:
    """With `cuts`, each stream of the binlog ends after that iterator's next number of events."""

    def __init__(self, port):
        self.target, self.cuts, self.cut_count = port, iter(()), 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"mysql://root@127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets = []

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._sockets.append(self._listener)
        self.switch(None)

    def switch(self, port):
        """Also ends all its connections."""
        self.target = port
        ended, self._sockets = self._sockets, []
        self._end(*ended)

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                try:
                    server = socket.create_connection(("127.0.0.1", self.target))
                except OSError:
                    client.close()
                    continue
                self._sockets += [client, server]
                events_left = []
                for ends in ((client, server, True), (server, client, False)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(
                        target=self._pump, args=(*ends, events_left), daemon=True
                    ).start()

    def _pump(self, source, sink, is_client, events_left):
        with suppress(OSError, ValueError), source.makefile("rb") as file:
            while packet := read_packet(file):
                if is_client and packet[3] == 0 and packet[4] in DUMP_COMMANDS:
                    events_left.append(next(self.cuts, -1))
                if not is_client and events_left:
                    if events_left[0] == 0:
                        self.cut_count += 1
                        break
                    events_left[0] -= 1
                sink.sendall(packet)
        self._end(source, sink)

    @staticmethod
    def _end(*sockets):
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
