"""Nodes that reach databases, web services, mail and Python."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flowmill.connections import Login


def try_out(login: Login) -> str:
    """Log in, changing nothing, and say what answered. Raises NodeError with the cause."""
    from flowmill import Context
    from flowmill_nodes.connections import _databases, _mail, _web

    module = {"mail": _mail, "web": _web}.get(login.connection.kind, _databases)
    context = Context()
    with login.guarded(), context.cleanup:
        return login.redact(module.try_out(context, login))
