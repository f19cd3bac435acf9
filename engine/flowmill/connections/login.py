"""A connection together with its secret, and the means to keep that out of what is stored."""

from __future__ import annotations

import base64
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from propcache import cached_property

from flowmill._util.messages import NodeError
from flowmill._util.secret_values import HIDDEN, spellings
from flowmill._util.task import Stopped
from flowmill.connections.model import Connection, Connections

if TYPE_CHECKING:
    import ssl

_SERVICE = "flowmill"


@dataclass(frozen=True)
class Login:
    """A connection together with its secret."""

    connection: Connection
    secret: str = field(default="", repr=False)

    @classmethod
    def of(cls, connection: Connection) -> Login:
        return cls(connection, _secret_of(connection) if connection.has_secret else "")

    def redact(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, HIDDEN)
        return text

    @cached_property
    def _spellings(self) -> list[str]:
        """List the ways in which a server or a library may repeat the secret."""
        if not (secret := self.secret):
            return []
        user, texts = self.connection.user, spellings(secret)
        for sent in (secret, f"{user}:{secret}", f"\0{user}\0{secret}"):
            texts.add(base64.b64encode(sent.encode()).decode())
        return sorted(texts, key=len, reverse=True)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Re-raise errors without the secret and without a traceback, which would be logged."""
        try:
            yield
        except (Stopped, MemoryError):
            raise
        except NodeError as error:
            problem, remedy = self.redact(error.problem), self.redact(error.remedy)
            clean = NodeError(problem, remedy, setting=error.setting, fix=error.fix)
            clean.node_id = error.node_id
            raise clean from None
        except Exception as error:
            detail = " ".join(self.redact(str(error)).split())[:400].rstrip(".")
            problem = f'Using "{self.connection.name}" failed ({type(error).__name__}: {detail}).'
            raise NodeError(problem, "Check the connection and the node's settings.") from None

    def tls(self) -> ssl.SSLContext:
        """Make a TLS context that verifies the server's certificate and name."""
        import ssl

        if not self.connection.certificate:
            return system_tls()
        try:
            return ssl.create_default_context(cafile=self.connection.certificate)
        except OSError as error:
            raise NodeError(
                f'The certificate "{self.connection.certificate}" cannot be read: {error}.',
                f'Choose a PEM file for connection "{self.connection.name}".',
            ) from None


def system_tls() -> ssl.SSLContext:
    """Make a TLS context that trusts the system's store, where a company keeps its authority."""
    import ssl

    import truststore

    if sys.platform == "linux" and ssl.get_default_verify_paths().cafile:
        # That file is the system's store, and truststore would read it for every connection.
        return ssl.create_default_context()
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def log_in(name: str, kinds: Collection[str]) -> Login:
    """Find one of the user's connections, of one of these kinds, and fetch its secret."""
    return Login.of(Connections.load().find(name, kinds))


def _secret_of(connection: Connection) -> str:
    if connection.secret_from == "environment":
        if secret := os.environ.get(connection.secret_variable):
            return secret
        raise NodeError(
            f"The environment variable {connection.secret_variable}, which holds the secret of "
            f'connection "{connection.name}", is not set.',
            "Set it before you start Flowmill.",
        )
    import keyring

    with _using_keyring():
        secret = keyring.get_password(_SERVICE, connection.name)
    if secret is None:
        raise NodeError(
            f'The keyring holds no password or token for connection "{connection.name}".',
            "Enter it under Connections.",
        )
    return secret


def store_secret(name: str, secret: str) -> None:
    import keyring

    with _using_keyring():
        keyring.set_password(_SERVICE, name, secret)


def forget_secret(name: str) -> None:
    import keyring

    with suppress(NodeError), _using_keyring():
        keyring.delete_password(_SERVICE, name)


@contextmanager
def _using_keyring() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each system's backend has errors of its own.
        raise NodeError(
            f"The system's keyring is locked or absent ({type(error).__name__}).",
            "Unlock it, or have the connection take its secret from an environment variable.",
        ) from None
