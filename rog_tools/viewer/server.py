"""viser's web server, closed to other sites."""

import ipaddress
import socket
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import viser
import websockets.asyncio.server
from websockets.asyncio.server import ServerConnection
from websockets.datastructures import Headers
from websockets.http11 import Request, Response

from rog_models.errors import InputError
from rog_tools.viewer.page import customised

_REFUSAL = "This viewer answers only its own page. Open the address that `rog view` printed.\n"


class PrivateServer(viser.ViserServer):
    """Answers only requests that name this machine and that come from its own page, or from no page at all."""

    def __init__(self, host: str, port: int) -> None:
        if not 0 <= port < 1 << 16:
            raise InputError(f"The port is {port}; it must be 0 to 65535.")
        try:  # viser waits for ever on an address that it cannot have.
            with socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
                loopback = ipaddress.ip_address(probe.getsockname()[0]).is_loopback
        except (OSError, TypeError) as error:
            raise InputError(f"Cannot listen on {host}: {error}. Give an address of this machine.") from error
        machine = [] if loopback else [name := socket.gethostname(), f"{name}.local", socket.getfqdn()]
        self._names = {name.lower() for name in ("localhost", host, *machine)}
        self._loopback, self._guarded = loopback, False
        # viser has no hook for requests, so its one call of `serve` is given ours.
        with patch.object(websockets.asyncio.server, "serve", partial(self._serve, websockets.asyncio.server.serve)):
            super().__init__(host, port, label="rog_ros", verbose=False)
        if not self._guarded:
            self.stop()
            raise InputError(f"viser {viser.__version__} cannot be closed to other sites. Install viser 1.1.")
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.get_port()}"

    def request_share_url(self, verbose: bool = True) -> None:
        """Do nothing, where viser would open a public tunnel for any page that asks."""

    def _serve(self, serve: Callable[..., Any], *args: Any, process_request: Callable[..., Any], **options: Any) -> Any:
        def respond(connection: ServerConnection, request: Request) -> Response | None:
            if not self._admits(request.headers):
                return connection.respond(HTTPStatus.FORBIDDEN, _REFUSAL)
            request.headers.pop("Accept-Encoding", None)  # The page is edited below, so it must not be compressed.
            if (response := process_request(connection, request)) is not None:
                response.body = customised(response.body)
                response.headers.pop("Content-Length", None)
                response.headers["Content-Length"] = str(len(response.body))
                # A link can tell viser's page to load a scene from elsewhere, and a scene can hold a script.
                response.headers["Content-Security-Policy"] = "connect-src 'self' data: blob:"
            return response

        self._guarded = True
        return serve(*args, process_request=respond, **options)

    def _admits(self, headers: Headers) -> bool:
        """Whether Host is this machine, on any port since one may be forwarded, and Origin, if any, is that Host.

        The first keeps out a site whose DNS name was pointed at this machine, and the second any other site's page.
        """
        hosts, origins = ([value.lower() for value in headers.get_all(name)] for name in ("Host", "Origin"))
        if len(hosts) != 1 or not set(origins) <= {f"http://{hosts[0]}", f"https://{hosts[0]}"}:
            return False
        try:
            name = urlsplit(f"//{hosts[0]}").hostname or ""
            return name in self._names or ipaddress.ip_address(name).is_loopback or not self._loopback
        except ValueError:  # Neither a name of ours nor a numeric address.
            return False
