"""Forms generated from a settings schema, and the panel that shows the selected node's."""

from flowmill_app.window.forms.form import EDITORS, SettingsForm
from flowmill_app.window.forms.panel import PropertiesPanel

__all__ = ["EDITORS", "PropertiesPanel", "SettingsForm"]
