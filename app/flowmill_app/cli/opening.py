"""Opens a project with the values that `--set` gives."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from flowmill import FlowmillError, Message
from flowmill.session import Session
from flowmill.variables import typed_value
from flowmill_app.cli.arguments import WrongCall
from flowmill_app.cli.printing import print_messages


def open_project(options: Namespace) -> tuple[Session, dict[str, dict[str, Any]]]:
    """Give the session, and the answers for its input forms by node."""
    session = Session.open(options.project)
    values = dict(getattr(options, "set", ()))
    answers: dict[str, dict[str, Any]] = {}
    try:
        for id, found in session.view.everything.items() if values else ():
            settings = found.configured.settings
            for question in found.step.node_type.questions(settings) if settings else ():
                if (name := question.name) in values:
                    answer = typed_value(name, question.type, values[name])
                    answers.setdefault(id, {})[name] = answer
        only_asked = {n for given in answers.values() for n in given} - {*session.project.variables}
        session.set_variables({n: value for n, value in values.items() if n not in only_asked})
    except FlowmillError as error:
        raise WrongCall(str(error)) from None
    if problem := session.store.database.problem:
        print_messages([Message("warning", str(problem))])
    return session, answers
