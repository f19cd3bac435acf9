"""Tells the nodes that cause trouble from those that only wait for them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from propcache import cached_property

from flowmill._util.messages import Location, Message
from flowmill.execution.freshness import out_of_date
from flowmill.planning.node_state import StepState, cannot_run
from flowmill.planning.view import Status, View
from flowmill.project.model import split_id
from flowmill.project.node_types import UnknownNode
from flowmill.sdk.settings_schema import initial_settings

_GRAVEST_FIRST = ("error", "warning", "info")
_DOUBT = "Only a sample of the rows was seen, so execute the node before this one to be sure."


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """A view's statuses, with the errors that are foreseen and without the mere consequences."""

    view: View
    # As `Inspector.problems` gives them.
    foreseen: Mapping[str, Sequence[Message]]

    def status(self, node_id: str) -> Status:
        """Return a node's status, with the errors that executing it would meet."""
        status = self.waiting_status(node_id)
        if status.state in ("ready", "blocked") and (faults := self.foreseen.get(node_id)):
            return replace(status, messages=(*status.messages, *faults))
        return status

    def waiting_status(self, node_id: str) -> Status:
        """Return a node's status. Waiting for settings, a link or another node is no error."""
        status = self.view.status(node_id)
        if status.state == "ready" and (errors := self._errors(node_id)):
            if all(m.level == "info" for m in self.calmed(node_id, errors)):
                status = replace(status, state="unconfigured", messages=errors)
        elif status.state == "ready":
            causes = (self._causes.get(node.step.id) for node in self._steps_in(node_id))
            if cause := next(filter(None, causes), None):
                message = cannot_run(cause, "See to that first.")
                status = replace(status, state="blocked", messages=(message,))
        if status.state == "blocked":
            return replace(status, messages=tuple(map(_as_info, status.messages)))
        if status.state == "unconfigured":
            return replace(status, messages=self.calmed(node_id, status.messages))
        return status

    def calmed(self, node_id: str, messages: Iterable[Message]) -> tuple[Message, ...]:
        """Turn those of a node's errors into hints that only ask for a setting to be filled in."""
        steps = self.view.everything.items()
        inside = (node for id, node in steps if f"{id}/".startswith(f"{node_id}/"))
        hints = tuple(message.text for node in inside for message in self._unfilled(node))
        # A component puts a title before the messages of the nodes inside it.
        return tuple(_as_info(m) if m.text.endswith(hints) else m for m in messages)

    def lacks_input(self, node_id: str) -> bool:
        """Tell whether a node, or one inside it, has an input that must be linked."""
        return any(map(_is_unlinked, self._steps_in(node_id)))

    def problems(self, outdated: Mapping[str, Sequence[str]]) -> list[tuple[str, Message]]:
        """List errors, warnings and then what needs setting up, each at the node that causes it.

        `outdated` names the changed files behind each node's result.
        """
        by_node = {id: self._problems_of(id) for id, _ in self.view.project.walk()}
        for id in outdated.keys() & self.view.states.keys():
            result = self.view.states[id].usable_result
            read = {watched.path.name for watched in result.watched} if result else set()
            if files := [name for name in outdated[id] if name in read]:
                by_node[id].append(out_of_date(files))
        problems = []
        for id, messages in by_node.items():
            if self.view.project.node(id).has_inside:
                # A component repeats what the nodes inside it say.
                inside = [m.text for n in by_node if n.startswith(f"{id}/") for m in by_node[n]]
                messages = [m for m in messages if not any(text in m.text for text in inside)]
            problems += [(id, message) for message in {m.text: m for m in messages}.values()]
        return sorted(problems, key=lambda problem: _GRAVEST_FIRST.index(problem[1].level))

    def _errors(self, node_id: str) -> tuple[Message, ...]:
        return tuple(m for m in self.foreseen.get(node_id, ()) if m.level == "error")

    def _problems_of(self, node_id: str) -> list[Message]:
        status = self.status(node_id)
        is_unlinked = status.state == "blocked" and self.lacks_input(node_id)
        with_hints = is_unlinked or status.state == "unconfigured"
        return [message for message in status.messages if message.level != "info" or with_hints]

    def _unfilled(self, node: StepState) -> list[Message]:
        """List a step's errors that come only of settings which have not been filled in."""
        step = node.step
        if issubclass(step.node_type, UnknownNode) or step.spec.version > step.node_type.version:
            return []
        settings = step.spec.settings
        is_untouched = settings in ({}, initial_settings(step.node_type.settings_model))
        if node.state == "unconfigured":
            return [m for m in node.messages if is_untouched or _is_empty(settings, m.setting)]
        foreseen = self._errors(step.id) if node.state == "ready" else ()
        # A source's error about its file may also point to an empty setting, such as "Encoding".
        is_own_fault = is_untouched or bool(step.refs)
        return [
            m for m in foreseen if is_own_fault and m.setting and _is_empty(settings, m.setting)
        ]

    @cached_property
    def _causes(self) -> dict[str, str]:
        """By step, the title and the fault of an earlier node that is foreseen to block it."""
        causes: dict[str, str] = {}
        steps = self.view.everything if self.foreseen else {}
        for id, node in steps.items():
            if node.state != "ready":
                continue
            for earlier in node.step.before:
                if self._errors(earlier) and steps[earlier].state == "ready":
                    fault = "needs setting up" if self._unfilled(steps[earlier]) else "has an error"
                    cause = f'"{steps[earlier].step.title}" {fault}'
                    causes.setdefault(id, causes.get(earlier) or cause)
                elif earlier in causes:
                    causes.setdefault(id, causes[earlier])
            level = id
            while level := split_id(level)[0]:
                if level in causes:
                    causes.setdefault(id, causes[level])
        return causes

    def _steps_in(self, node_id: str) -> list[StepState]:
        steps = self.view.everything
        if node_id in steps:
            return [steps[node_id]]
        return [n for id, n in steps.items() if id.startswith(f"{node_id}/") and n.step.needed]


def would_fail(status: Status) -> bool:
    """Tell whether a status from `Diagnosis.status` is that of a node with a foreseen error."""
    has_error = any(message.level == "error" for message in status.messages)
    return has_error and status.state in ("ready", "unconfigured", "blocked")


def may_fail(status: Status) -> bool:
    """Tell whether a status from `Diagnosis.status` is that of a node which fails on a sample."""
    return status.state == "ready" and any(map(is_doubt, status.messages))


def as_doubt(error: Message, settings: Mapping[str, Any]) -> Message:
    """Turn an error that other rows might mend into a warning, unless a setting is just empty."""
    if error.setting and _is_empty(settings, error.setting):
        return error
    return replace(error, level="warning", text=f"{error.text} {_DOUBT}")


def is_about_a_value(message: Message, settings: Mapping[str, Any]) -> bool:
    return bool(message.setting) and not _is_empty(settings, message.setting)


def is_doubt(message: Message) -> bool:
    return message.text.endswith(_DOUBT)


def _as_info(message: Message) -> Message:
    return replace(message, level="info") if message.level == "error" else message


def _is_empty(settings: Any, location: Location) -> bool:
    for key in location:
        try:
            settings = settings[key]
        except (LookupError, TypeError):
            return True
    return settings in (None, "", [], {})


def _is_unlinked(node: StepState) -> bool:
    step = node.step
    ports = step.node_type.inputs
    return bool(step.loose) or any(not (p.optional or step.inputs[p.name]) for p in ports)
