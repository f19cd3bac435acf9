"""The title, icon and shortcut of every action, and the contents of every menu."""

import enum
import sys
from typing import NamedTuple

from PySide6.QtGui import QAction, QKeySequence

from flowmill.planning.commands import TITLES

_Key, _Role = QKeySequence.StandardKey, QAction.MenuRole
# macOS keeps Command+Space, which Qt calls Ctrl+Space, for Spotlight.
_IS_MACOS = sys.platform == "darwin"
COMPLETE_KEYS = "Alt+Esc" if _IS_MACOS else "Ctrl+Space"
_SELECT_COLUMN_KEYS = "Meta+Space" if _IS_MACOS else "Ctrl+Space"


class Place(enum.Enum):
    """A menu or toolbar in which an action can appear."""

    FILE_MENU = "&File"
    EDIT_MENU = "&Edit"
    VIEW_MENU = "&View"
    NODE_MENU = "&Node"
    WORKFLOW_MENU = "&Workflow"
    HELP_MENU = "&Help"
    TOOLBAR = "toolbar"
    # Both the canvas and the project tree show this one, for the selected nodes.
    NODE_CONTEXT_MENU = "node"
    CANVAS_CONTEXT_MENU = "canvas"


class ActionSpec(NamedTuple):
    """How an action is presented. What it does is given to `Actions.add`."""

    title: str
    icon: str = ""
    shortcut: QKeySequence.StandardKey | str = ""
    submenu: str = ""
    # Its place in the application menu of macOS. Qt would otherwise guess from the title, and
    # take "Project settings" for the preferences.
    role: QAction.MenuRole = _Role.NoRole


ACTIONS = {
    "file.new": ActionSpec("New", "file-outline", _Key.New),
    "file.open": ActionSpec("Open…", "folder-open-outline", _Key.Open),
    "file.save": ActionSpec("Save", "content-save-outline", _Key.Save),
    "file.save_as": ActionSpec("Save As…", shortcut="Ctrl+Shift+S"),
    "file.close": ActionSpec("Close project", shortcut="Ctrl+W"),
    "file.quit": ActionSpec("Quit", shortcut="Ctrl+Q", role=_Role.QuitRole),
    "file.open_bundle": ActionSpec("Open Bundle…"),
    "file.export_bundle": ActionSpec("Export Bundle…"),
    "file.import": ActionSpec("Import…"),
    "file.import_folder": ActionSpec("Import Folder…"),
    "edit.cut": ActionSpec("Cut", "content-cut", _Key.Cut),
    "edit.copy": ActionSpec("Copy", "content-copy", _Key.Copy),
    "edit.paste": ActionSpec("Paste", "content-paste", _Key.Paste),
    "edit.duplicate": ActionSpec("Duplicate", "content-duplicate", "Ctrl+D"),
    "edit.delete": ActionSpec("Delete", "trash-can-outline", "Del"),
    "edit.delete_reconnect": ActionSpec("Delete and reconnect", "ray-start-end", "Ctrl+Del"),
    "edit.select_all": ActionSpec("Select all", "select-all", _Key.SelectAll),
    "edit.rename": ActionSpec("Rename", "pencil-outline", "F2"),
    "edit.find": ActionSpec("Find node…", "magnify", _Key.Find),
    "edit.undo": ActionSpec("Undo", "undo", _Key.Undo),
    "edit.redo": ActionSpec("Redo", "redo", _Key.Redo),
    "view.order_ports": ActionSpec("Customize execution order", "order-numeric-ascending"),
    "view.zoom_in": ActionSpec("Zoom in", "plus", "Ctrl+="),
    "view.zoom_out": ActionSpec("Zoom out", "minus", "Ctrl+-"),
    "view.zoom_actual": ActionSpec("Actual size", "magnify-scan", "Ctrl+1"),
    "view.zoom_fit": ActionSpec("Zoom to fit", "fit-to-screen-outline", "Ctrl+0"),
    "view.minimap": ActionSpec("Minimap", "map-outline"),
    "panel.canvas": ActionSpec("Canvas", shortcut="Alt+1"),
    "panel.nodes": ActionSpec("Nodes", shortcut="Alt+2"),
    "panel.project": ActionSpec("Project", shortcut="Alt+3"),
    "panel.properties": ActionSpec("Properties", shortcut="Alt+4"),
    "panel.results": ActionSpec("Results", shortcut="Alt+5"),
    "panel.run_iterations": ActionSpec("Run Iterations", shortcut="Alt+6"),
    "panel.tasks": ActionSpec("Tasks", shortcut="Alt+7"),
    "panel.problems": ActionSpec("Errors and Warnings", shortcut="Alt+8"),
    "panel.import_report": ActionSpec("Import Report"),
    "panel.reset": ActionSpec("Reset layout"),
    "palette.streamable_nodes_only": ActionSpec("Show Streamable Nodes Only", submenu="Palette"),
    "palette.additional_info": ActionSpec("Show Additional Info", submenu="Palette"),
    "level.setup": ActionSpec("Set up this component…", "tune"),
    "level.enter": ActionSpec("Go into component", "arrow-down-right", "Alt+Down"),
    "level.leave": ActionSpec("Go out of component", "arrow-up-left", "Alt+Up"),
    "arrange.row": ActionSpec("Align in a row", "align-vertical-center", submenu="Arrange"),
    "arrange.column": ActionSpec("Align in a column", "align-horizontal-center", submenu="Arrange"),
    "arrange.across": ActionSpec(
        "Distribute horizontally", "distribute-horizontal-center", submenu="Arrange"
    ),
    "arrange.down": ActionSpec(
        "Distribute vertically", "distribute-vertical-center", submenu="Arrange"
    ),
    "arrange.automatic": ActionSpec("Automatic layout", "sitemap-outline", "Ctrl+Shift+L"),
    "note.comment": ActionSpec("Add comment", "comment-outline"),
    "note.frame": ActionSpec("Add frame", "crop-free"),
    "note.frame_selection": ActionSpec("Put in a frame", "crop-free", submenu="Arrange"),
    "link.insert": ActionSpec("Insert node…", "plus-box-outline"),
    "link.unlink": ActionSpec("Unlink", "link-off"),
    "link.offer": ActionSpec("Link…", "link", "Ctrl+L"),
    "node.settings": ActionSpec("Settings", "tune-variant", "F4"),
    "node.results": ActionSpec("View results", "table-eye"),
    "node.log": ActionSpec("View log", "text-box-outline"),
    "node.error": ActionSpec("Display error description", "alert-circle-outline"),
    "node.add": ActionSpec("Add node…", "plus-box-outline", "Ctrl+K"),
    "node.disable": ActionSpec("Disabled", shortcut="Ctrl+E"),
    "component.create": ActionSpec("Create Component…", "package-variant-closed", "Ctrl+G"),
    "component.open": ActionSpec("Open", submenu="Component"),
    "component.setup": ActionSpec("Setup…", submenu="Component"),
    "component.save": ActionSpec("Save to file…", submenu="Component"),
    "component.expand": ActionSpec("Expand", submenu="Component"),
    "metanode.create": ActionSpec("Create Metanode", "folder-outline", "Ctrl+Shift+G"),
    "metanode.open": ActionSpec("Open", submenu="Metanode"),
    "metanode.setup": ActionSpec("Setup…", submenu="Metanode"),
    "metanode.convert": ActionSpec("Convert to Component", submenu="Metanode"),
    "metanode.expand": ActionSpec("Expand", submenu="Metanode"),
    "path.name": ActionSpec("Name path…", "tag-outline"),
    "run.run": ActionSpec("Run"),
    "run.all": ActionSpec(TITLES["all"], "play", "F5"),
    "run.continue": ActionSpec(TITLES["continue"], "step-forward", "F6"),
    "run.stop": ActionSpec("Stop", "stop", "Shift+F5"),
    "run.stop_node": ActionSpec("Stop task", "stop"),
    "run.disable_outputs": ActionSpec("Disable all outputs", "file-cancel-outline"),
    "run.execute": ActionSpec(TITLES["execute"], "play-outline", "F7"),
    "run.to_here": ActionSpec(TITLES["to_here"], "ray-end", "F8"),
    "run.from_here": ActionSpec(TITLES["from_here"], "ray-start-arrow", "F9"),
    "run.re_execute": ActionSpec(TITLES["re_execute"], "refresh", "Shift+F7"),
    "triggers.start": ActionSpec("Start Workflow", "timer-outline"),
    "triggers.button": ActionSpec("Start Workflow", "timer-outline"),
    "triggers.stop": ActionSpec("Stop Workflow", "timer-off-outline"),
    "history.compare": ActionSpec("Compare iterations…", "compare-horizontal"),
    "history.archives": ActionSpec("Archived executions…", "archive-outline"),
    "history.reset": ActionSpec("Reset Workflow…", "backup-restore"),
    "history.disk_space": ActionSpec("Disk space…", "harddisk"),
    "history.delete_results": ActionSpec("Delete stored results…", "delete-sweep-outline"),
    "connections.manage": ActionSpec("Connections…", "connection"),
    "settings.project": ActionSpec("Project settings…", "cog-outline"),
    "settings.preferences": ActionSpec(
        "Preferences…", shortcut="Ctrl+,", role=_Role.PreferencesRole
    ),
    "help.node": ActionSpec("Help", "help-circle-outline", "F1"),
    "help.manual": ActionSpec("Manual", "book-open-outline"),
    "help.formulas": ActionSpec("Formula reference", "function-variant", "Shift+F1"),
    "help.welcome": ActionSpec("Welcome and examples"),
    "help.about": ActionSpec("About Flowmill", role=_Role.AboutRole),
    # These belong to each table viewer.
    "copy": ActionSpec("Copy", "content-copy", _Key.Copy),
    "copy_headers": ActionSpec("Copy with headers", "table-headers-eye", "Ctrl+Shift+C"),
    "select_all": ActionSpec("Select all", "select-all", _Key.SelectAll),
    "select_column": ActionSpec("Select column", shortcut=_SELECT_COLUMN_KEYS),
    "value": ActionSpec("Show whole value", shortcut="Return"),
    "go_to": ActionSpec("Go to row or column…", "crosshairs-gps", "Ctrl+J"),
    "search": ActionSpec("Search", shortcut=_Key.Find),
    "column_menu": ActionSpec("Column menu", shortcut="Alt+Down"),
    "save": ActionSpec("Save to a file…", "tray-arrow-down"),
    "profiles": ActionSpec("Column profiles", "chart-bar"),
    "remove_columns": ActionSpec("Remove the selected columns", shortcut="Del"),
    "rename_column": ActionSpec("Rename column", "rename-box", "F2"),
    "export": ActionSpec("Export these rows…", "file-export-outline"),
}

# The second line of an action's tooltip.
TIPS = {
    "save": "Save these rows once, without a step. A preview must be executed first.",
    "export": "Add a step that writes these rows to CSV, Excel or another file on every run",
    "file.import": "Turn an Alteryx workflow, app or package into a project",
    "file.import_folder": "Import each Alteryx workflow in a folder, and see how many convert",
    "view.order_ports": "Show the ports that make one node wait for another",
    "note.frame": "A labelled frame around the selection",
    "link.offer": "Link the selected node to another, or unlink it",
    "node.disable": "A disabled node is not executed, and passes its input on",
    "run.run": "Execute all nodes now. The same as Execute all (F5).",
    "run.continue": "Execute every node that has no result",
    "run.stop": "Stop everything that is executing or queued",
    "run.disable_outputs": "Execute without writing or sending anything",
    "run.execute": "Execute what this node lacks, the node, and all after it",
    "run.to_here": "Execute what this node lacks, then the node",
    "run.from_here": "Execute this node and all after it",
    "run.re_execute": "Execute this node alone",
    "triggers.button": "Wait for the scheduled times or for new files, until you stop it",
    "history.compare": "The two selected iterations, or the last two, at the selected node",
    "history.reset": "Reset every node, and clear or archive the iterations",
    "history.disk_space": "See what takes the space, and delete past outputs",
    "connections.manage": "Your databases, web services and mail servers",
    "settings.project": "Execution, variables and storage",
}

# The words beside those icons of the toolbar that do not speak for themselves.
TOOLBAR_LABELS = {
    "run.run": "Run",
    "run.stop": "Stop",
    "triggers.button": "Start Workflow",
    "run.disable_outputs": "Disable outputs",
    "view.order_ports": "Execution order",
    "arrange.automatic": "Layout",
}

# What the groups of the Workflow menu are for, by their first action.
WORKFLOW_HEADINGS = {
    "run.all": "Execute now:",
    "triggers.start": "Wait for a schedule or for new files:",
}

# Each string holds the ids of one group of actions. A separator stands between groups.
MENUS = {
    Place.FILE_MENU: [
        "file.new file.open file.save file.save_as",
        "file.open_bundle file.export_bundle",
        "file.import file.import_folder",
        "run.all run.continue",
        "settings.project settings.preferences",
        "file.close file.quit",
    ],
    Place.EDIT_MENU: [
        "note.comment note.frame",
        "edit.undo edit.redo",
        "edit.cut edit.copy edit.paste edit.duplicate edit.delete edit.delete_reconnect "
        "edit.select_all",
        "edit.find",
        "arrange.row arrange.column arrange.across arrange.down arrange.automatic",
    ],
    Place.VIEW_MENU: [
        "level.enter level.leave",
        "view.zoom_in view.zoom_out view.zoom_actual view.zoom_fit view.minimap",
        "panel.canvas panel.nodes panel.project panel.properties panel.results "
        "panel.run_iterations panel.tasks panel.problems panel.import_report",
        "palette.streamable_nodes_only palette.additional_info panel.reset",
    ],
    Place.NODE_MENU: [
        "run.stop_node run.execute run.to_here run.from_here run.re_execute",
        "node.add",
        "node.settings node.results node.log node.error",
        "edit.rename node.disable link.offer",
        "component.create metanode.create path.name component.open component.setup component.save "
        "component.expand metanode.open metanode.setup metanode.convert metanode.expand",
    ],
    Place.WORKFLOW_MENU: [
        "run.all run.continue run.stop",
        "triggers.start triggers.stop",
        "run.disable_outputs connections.manage settings.project",
        "history.compare history.archives",
        "history.reset history.disk_space history.delete_results",
        "view.order_ports",
    ],
    Place.HELP_MENU: [
        "help.node help.manual help.formulas",
        "help.welcome help.about",
    ],
    Place.TOOLBAR: [
        "file.new file.open file.save",
        "run.run run.stop",
        "triggers.button run.disable_outputs settings.project",
        "edit.undo edit.redo",
        "view.order_ports",
        "arrange.automatic",
    ],
    Place.NODE_CONTEXT_MENU: [
        "run.stop_node run.execute run.to_here run.from_here run.re_execute",
        "node.add",
        "node.settings node.results node.log node.error",
        "edit.rename node.disable",
        "edit.copy edit.duplicate edit.delete edit.delete_reconnect",
        "component.create metanode.create path.name component.open component.setup component.save "
        "component.expand metanode.open metanode.setup metanode.convert metanode.expand",
        "note.frame_selection arrange.row arrange.column arrange.across arrange.down",
        "help.node",
    ],
    Place.CANVAS_CONTEXT_MENU: [
        "run.all run.continue",
        "node.add",
        "note.comment note.frame",
        "edit.paste edit.select_all",
        "edit.find",
        "level.setup level.leave",
        "arrange.automatic",
        "view.zoom_fit",
    ],
}
