"""The settings of REST Request."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from flowmill import (
    Advanced,
    Editor,
    FilledText,
    NodeError,
    NodeSettings,
    ShownWhen,
    TemplateText,
)

_WITH_BODY = ShownWhen("method", ("POST", "PUT", "PATCH", "DELETE"))
_SECRET = r"(?i)(proxy-)?authorization|cookie|(x-)?(api[-_]?key|(auth|access)[-_]token)|password"


class Pair(NodeSettings):
    name: FilledText = Field(description="The name, as the service spells it.")
    value: TemplateText = Field("", description="Text, or {{ name }} for a column or a variable.")


class RestRequestSettings(NodeSettings):
    connection: Annotated[str, Editor("connection", only=("web",))] = Field(
        "", description="Gives the service's address and its secret. A public service needs none."
    )
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"] = Field(
        "GET", description="GET and HEAD only read. The others change something."
    )
    url: TemplateText = Field(
        "",
        title="URL",
        description="The address, or the path below the connection's: orders/{{ order_id }}",
    )
    parameters: list[Pair] = Field([], description="Added to the address, after a question mark.")
    headers: Annotated[list[Pair], Advanced()] = Field([], description="Sent with each request.")
    body: Annotated[TemplateText, _WITH_BODY] = Field(
        "", description='Such as {"name": {{ name }}}, or {{ row }} for the whole row.'
    )
    body_format: Annotated[Literal["json", "form", "text"], _WITH_BODY] = Field(
        "json", description="Says how values in the body are encoded."
    )
    send: Literal["per_row", "once"] = Field(
        "per_row", description='With a linked table. A request sent once sees the table as "rows".'
    )
    paging: Literal["none", "next_link", "cursor", "page_number"] = Field(
        "none", description="How the service hands out a long answer in parts."
    )
    next_field: Annotated[str, ShownWhen("paging", ("next_link", "cursor"))] = Field(
        "", description="The reply's field with the next link or cursor, such as paging.next."
    )
    page_parameter: Annotated[str, ShownWhen("paging", ("cursor", "page_number"))] = Field(
        "", description='The parameter that asks for a page. If empty, "cursor" or "page".'
    )
    first_page: Annotated[int, ShownWhen("paging", ("page_number",))] = Field(
        1, description="The number of the first page."
    )
    records_field: Annotated[str, ShownWhen("paging", ("page_number",))] = Field(
        "", description="The list that is empty after the last page. If empty, all lists must be."
    )
    safe_to_repeat: Annotated[bool, Advanced(), ShownWhen("method", ("POST", "PATCH"))] = Field(
        False,
        description="After Stop or a failure, send every row again. For a search or a login.",
    )
    most_pages: Annotated[int, Advanced()] = Field(
        1000, ge=1, description="A request with more pages than this fails."
    )
    timeout: Annotated[float, Advanced()] = Field(
        30, gt=0, title="Timeout in seconds", description="Seconds that one request may take."
    )
    retries: Annotated[int, Advanced()] = Field(
        3, ge=0, le=10, description="Further tries after a fault that may pass."
    )
    per_second: Annotated[float | None, Advanced()] = Field(
        None, gt=0, title="Requests per second", description="Send no more than this."
    )
    concurrency: Annotated[int, Advanced()] = Field(
        4, ge=1, le=64, title="Requests at a time", description="Use 1 to send rows in order."
    )

    @model_validator(mode="after")
    def _has_an_address_and_no_secret(self) -> Self:
        if not self.url.strip() and not self.connection:
            raise NodeError("A value is needed.", "Give the address.", setting="url")
        names = {
            "url": re.findall(r"[?&]([^=&]+)=", self.url)
            + ["password"] * bool(re.match(r"\s*\w+://[^/?]*:[^/?]*@", self.url)),
            "parameters": [pair.name for pair in self.parameters],
            "headers": [pair.name for pair in self.headers],
        }
        for setting, name in ((s, name) for s in names for name in names[s]):
            if re.fullmatch(_SECRET, name.strip()):
                raise NodeError(
                    f'"{name}" is a secret, which anyone with this project could read.',
                    "Remove it, and choose a connection that holds it.",
                    setting=setting,
                )
        return self
