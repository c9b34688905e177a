"""Valkey. It keeps nothing on disk, since Postgres holds the record of every job."""

from pathlib import Path

from nearsay.embedded import programs
from nearsay.embedded.layout import PRIVATE, make_folder
from nearsay.embedded.listener import ENVIRONMENT, SocketServer


class Broker(SocketServer):
    greeting = b"PING\r\n"

    @property
    def socket_path(self) -> Path:
        return self.layout.runtime / "broker" / "socket"

    @property
    def url(self) -> str:
        return f"redis+socket://{self.socket_path}"

    def is_ready_reply(self, reply: bytes) -> bool:
        return reply.startswith(b"+PONG")

    def start_afresh(self, lock: int) -> None:
        program = programs.find(self.layout, "valkey-server")
        make_folder(self.socket_path.parent, PRIVATE)
        options = {
            "--port": "0",
            "--unixsocket": str(self.socket_path),
            "--unixsocketperm": "700",
            "--save": "",
            "--appendonly": "no",
            "--loglevel": "warning",
        }
        self.launch([program, *(word for option in options.items() for word in option)], ENVIRONMENT)
