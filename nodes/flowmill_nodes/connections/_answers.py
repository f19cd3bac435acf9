"""What requests came to, kept so that a change goes out once however a run ends."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from flowmill import Context
from flowmill_nodes.connections._web import IDEMPOTENT, Call

_IN_DOUBT = "an earlier execution ended while sending it, so it may have arrived"


@dataclass(frozen=True)
class Answer:
    """For one row: the status and text of each page, or why it failed and what the reply was."""

    pages: list[tuple[int, str]]
    error: str = ""
    status: int | None = None
    body: str | None = None
    # True if it comes from an earlier execution.
    recalled: bool = False


class Ledger:
    def __init__(self, context: Context, connection: str, per_row: bool) -> None:
        self._context, self._connection, self._per_row = context, connection, per_row

    async def at_most_once(self, call: Call, send: Callable[[Call], Awaitable[Answer]]) -> Answer:
        context, arrivals = self._context, 0
        content = self._connection, call.method, str(call.url), call.headers, call.body
        to = context.receipts.destination(call.url.netloc.decode())
        overwrites = call.method in IDEMPOTENT
        receipt = context.receipts.next_for(context.node_id, *content, to=to, overwrites=overwrites)

        def count(step: int) -> None:
            nonlocal arrivals
            if step > 0:
                context.check_stop()
            arrivals += step
            (receipt.begin if arrivals else receipt.void)()

        if receipt.answer is not None:
            return Answer(**receipt.answer, recalled=True)
        if receipt.is_in_doubt:
            answer = Answer([], _IN_DOUBT, recalled=True)
        else:
            answer = await send(replace(call, count=count))
        if answer.error and not self._per_row:
            # The node fails with the cause, so whoever executes it again knows.
            receipt.void()
        elif arrivals or (overwrites and answer.status):
            # A DELETE that found nothing would, if sent again, find what was posted after it.
            receipt.keep({name: v for name, v in vars(answer).items() if name != "recalled"})
        return answer
