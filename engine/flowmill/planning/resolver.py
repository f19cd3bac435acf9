"""Finds a step's state from its settings, the steps before it, and the store."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from flowmill._util.messages import Message
from flowmill._util.secret_values import seal
from flowmill.planning.branch_state import Links, LinkState, forks_of, skipping_link, untaken_link
from flowmill.planning.configuration import error_message, parameters_of
from flowmill.planning.keys import key_of, secrets_used
from flowmill.planning.node_state import StepState
from flowmill.planning.plan import Plan, Ref, Step
from flowmill.planning.variable_flow import configure_in_scopes, merge_variables
from flowmill.project.model import INPUTS, join_id
from flowmill.sdk.node import ORDER_PORT
from flowmill.store.result import FAULTY, USABLE, InnerOutcome, Result
from flowmill.values.variables import Variable

_INTERRUPTED = Message(
    "warning",
    "This node was interrupted: Flowmill ended while it was running. Earlier results are "
    "intact. Choose Continue execution to finish.",
)
_DAMAGED = Message(
    "warning",
    "This node's stored result is missing or damaged. Choose Continue execution to make it again.",
)


@dataclass(frozen=True)
class Resolver:
    """All that a plan's states depend on besides the plan."""

    folder: Path
    variables: Mapping[str, Variable]
    disable_outputs: bool = False
    # Looks up the result of a step under a key.
    find: Callable[[Step, str], Result | None] = lambda step, key: None
    is_intact: Callable[[Result], bool] = lambda result: True
    # Whether some process is writing results right now.
    is_live: Callable[[], bool] = lambda: False
    # For a component's plan: what arrives at its inputs, and along the order links outside it.
    edges: Mapping[Ref, LinkState] = field(default_factory=dict)
    listers: frozenset[StepState] = frozenset()
    # For a component's plan that has run: how its steps ended, in place of their results.
    outcomes: Mapping[str, InnerOutcome] = field(default_factory=dict)

    def with_variables(self, variables: Mapping[str, Variable]) -> Resolver:
        """Add variables, which hide any of the same name that come from outside."""
        edges = {
            ref: replace(e, variables={n: v for n, v in e.variables.items() if n not in variables})
            for ref, e in self.edges.items()
        }
        return replace(self, variables={**self.variables, **variables}, edges=edges)

    def without_results(self) -> Resolver:
        return replace(self, find=lambda step, key: None)

    def links(self, states: Mapping[str, StepState]) -> Links:
        """Return a lookup for links from these steps, or from outside the component."""

        def link(ref: Ref) -> LinkState | None:
            return states[ref.node].link(ref.port) if ref.node in states else self.edges.get(ref)

        return lambda refs: list(filter(None, map(link, refs)))

    def resolve_all(self, plan: Plan) -> dict[str, StepState]:
        states: dict[str, StepState] = {}
        for step in plan.steps.values():
            states[step.id] = self.resolve(step, states)
        return states

    def resolve(self, step: Step, states: Mapping[str, StepState]) -> StepState:
        """Find a step's state, given the `states` of the steps before it."""
        links, earlier = self.links(states), [states[id] for id in step.before if id in states]
        node = StepState(
            step,
            configure_in_scopes(step, links, self.variables, self.folder),
            "ready",
            forks=forks_of(links(step.sources)),
            listers=self.listers.union(*(source.listers_onward for source in earlier)),
        )
        if step.inner:
            node = replace(node, inside=self._resolver_inside(node, links))
        if step.id in self.outcomes:
            return self._with_outcome(node)
        return (
            self._left_out(node, links)
            or self._unconfigured(node, states)
            or _blocked(node, earlier)
            or self._with_result(node, states)
        )

    def _left_out(self, node: StepState, links: Links) -> StepState | None:
        step = node.step
        if step.inner and not step.repeats:
            # As when it runs node by node, only what an untaken link leads to is skipped.
            skipper = untaken_link(step, links)
            if skipper and _runs_in_part(node):
                skipper = None
        else:
            skipper = skipping_link(step, links)
        is_off = self.disable_outputs and node.configured.effect.is_output
        if step.disabled or (is_off and not (skipper and skipper.forks)):
            why = "This node is disabled." if step.disabled else "All outputs are disabled."
            return replace(node, state="disabled", messages=(Message("info", why),))
        if skipper:
            text = f'Skipped, because "{skipper.source_title}" does not lead here in this run.'
            return replace(node, state="skipped", messages=(Message("info", text),))
        return None

    def _unconfigured(self, node: StepState, states: Mapping[str, StepState]) -> StepState | None:
        if not (errors := node.configured.doubts or node.configured.errors):
            return None
        messages = tuple(error_message(node.step, error) for error in errors)
        # A result that was stored before such settings were refused is kept.
        if node.configured.doubts and (kept := self._with_result(node, states)).is_usable:
            warnings = (replace(message, level="warning") for message in messages)
            return replace(kept, state="warning", messages=(*warnings, *kept.messages))
        cause = f'"{node.step.title}" needs setting up'
        return replace(node, state="unconfigured", messages=messages, cause=cause)

    def _with_result(self, node: StepState, states: Mapping[str, StepState]) -> StepState:
        if node.configured.settings is None:
            return node
        node = replace(node, key=key_of(node, states))
        result = self.find(node.step, node.key)
        if result is None or _had_other_secrets(node, result):
            return node
        state, messages = result.state, tuple(result.messages)
        if state == "interrupted" or (state == "running" and not self.is_live()):
            state, messages = "interrupted", (_INTERRUPTED,)
        elif state in USABLE and not self.is_intact(result):
            state, messages = "ready", (_DAMAGED,)
        cause = f'"{node.step.title}" ' + ("failed" if state == "failed" else "lacks an input")
        return replace(node, state=state, messages=messages, result=result, cause=cause)

    def _with_outcome(self, node: StepState) -> StepState:
        outcome, prefix = self.outcomes[node.step.id], f"{node.step.id}/"
        inner = {n[len(prefix) :]: o for n, o in self.outcomes.items() if n.startswith(prefix)}
        result = Result(outcome.state, outputs=dict.fromkeys(outcome.untaken), inner=inner)
        return replace(node, state=outcome.state, result=result)

    def _resolver_inside(self, node: StepState, links: Links) -> Resolver:
        """Make the resolver for the plan of a component that streams or repeats."""
        step, configured = node.step, node.configured
        ordered = links(chain(*step.entries.get(ORDER_PORT, step.gates)))
        reaching = {n: v for n, v in configured.inherited.items() if configured.variables[n] == v}
        # Where no link brings them, they hide no variable of the project.
        unhidden = () if step.repeats else reaching.keys() - merge_variables(ordered).keys()
        outer = {name: variable for name, variable in self.variables.items() if name in unhidden}
        edges = {r: replace(link, variables={}) for r in chain(*step.gates) for link in links([r])}
        for port, refs in step.inputs.items():
            alongside = links(chain(*step.entries.get(port, ())))
            for link in links(refs):
                brought = merge_variables([link, *alongside, *ordered])
                along = {n: v for n, v in brought.items() if n in reaching}
                edges[Ref(join_id(step.id, INPUTS), port)] = replace(link, variables=along)
        variables = {**configured.variables, **outer}
        inside = Resolver(
            self.folder, variables, self.disable_outputs, edges=edges, listers=node.listers
        )
        return inside.with_variables(parameters_of(step, configured))


def _blocked(node: StepState, earlier: Iterable[StepState]) -> StepState | None:
    step = node.step
    for port in step.node_type.inputs:
        which = f'input "{port.title}"' if len(step.node_type.inputs) > 1 else "the input"
        where = f'{which} of "{step.title}"'
        if port.name in step.loose:
            cause = f"{where} comes from a port that nothing feeds"
            return node.blocked(cause, "Link that port of the component, or unlink it here.")
        if not port.optional and not step.inputs[port.name]:
            return node.blocked(f"{where} is not linked", "Link a node to it.")
    faulty = next((source for source in earlier if source.state in FAULTY), None)
    return faulty and node.blocked(faulty.cause, "See to that first.")


def _runs_in_part(component: StepState) -> bool:
    """Tell whether any step or output of a streamed component is on a taken branch."""
    plan, inside = component.step.inner, component.inside
    assert plan and inside
    ends = [Ref(id, "") for id, step in plan.steps.items() if step.needed]
    ends += filter(None, plan.outputs.values())
    return any(link.is_taken for link in inside.links(component.inner)(ends))


def _had_other_secrets(node: StepState, result: Result) -> bool:
    seen = result.variables_seen
    return any(n not in seen or seal(seen[n].value) != s for n, s in secrets_used(node).items())
