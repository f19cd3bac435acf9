"""Says, above the canvas, why the project is read-only or will not write anything."""

from PySide6.QtWidgets import QWidget

from flowmill_app.window.connections.trust_guard import TrustGuard
from flowmill_app.window.history.iterations_model import started_text
from flowmill_app.window.notices import Banner
from flowmill_app.window.running.attention_dialog import AttentionBanner
from flowmill_app.window.widgets import pack, stack
from flowmill_app.window.workspace import Workspace


class Banners(QWidget):
    """The column of banners, with the canvas below them."""

    def __init__(self, workspace: Workspace, below: QWidget, trust: TrustGuard) -> None:
        super().__init__()
        self._workspace = workspace
        self.past = Banner("info", "Back to current", lambda: workspace.show_iteration(None))
        self.elsewhere = Banner("info")
        switch = workspace.actions["run.disable_outputs"]
        self.outputs = Banner("warning", "Enable outputs", switch.trigger)
        self.armed = Banner("info", "Stop Workflow", workspace.actions["triggers.stop"].trigger)
        self.damage = Banner("error")
        self.attention = AttentionBanner(workspace)
        self.untrusted = Banner("warning", "Review…", trust.ask)
        banners = self.past, self.elsewhere, self.armed, self.outputs, self.damage
        pack(stack(self, 0), *banners, self.attention, self.untrusted, (below, 1))
        workspace.states_changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        workspace, past = self._workspace, ""
        if shown := workspace.iteration:
            archive = f' of the archive "{shown.archive}"' if shown.archive else ""
            past = f"Iteration {shown.number}{archive}, from {started_text(shown)}. Read-only."
        self.past.say(past)
        self.elsewhere.say(
            "Read-only: another Flowmill process is running this project. "
            "Its iterations appear here as they happen.",
            when=workspace.is_written_elsewhere,
        )
        triggers = workspace.session.triggers
        started = "Waiting for triggers. Each scheduled time or new file executes its path."
        self.armed.say("\n".join([started, *dict(triggers.problems).values()]), triggers.armed)
        self.outputs.say(
            "All outputs are disabled: runs write and send nothing.",
            when=workspace.project.settings.disable_outputs and not shown,
        )
        self.untrusted.say(
            "This project is from elsewhere. It stays inside its folder until you trust it.",
            when=workspace.session.inspector.confined,
        )
        # Known only once the states have been read.
        problem = workspace.view and workspace.session.store.database.problem
        self.damage.say(str(problem or ""))
