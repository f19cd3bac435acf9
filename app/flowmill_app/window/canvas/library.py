"""The three classes of NodeGraphQt that the canvas builds on.

Two of its imports would slow the window's start by a fifth of a second, so it gets stand-ins for
them: Qt.py, which loads every class of Qt, and distutils, which comes with setuptools and only
compares versions for menus that are not used here.
"""

import sys
import types

from PySide6 import QtCore, QtGui, QtSvg, QtWidgets


def _module(**members: object) -> types.ModuleType:
    module = types.ModuleType("stand_in")
    module.__dict__.update(members)
    return module


def _widget_class(name: str) -> object:
    # NodeGraphQt looks for QAction and the undo classes where Qt 5 had them.
    return getattr(QtWidgets, name, None) or getattr(QtGui, name)


_widgets = _module(__getattr__=_widget_class)
_STAND_INS = {
    "Qt": _module(QtCore=QtCore, QtGui=QtGui, QtSvg=QtSvg, QtWidgets=_widgets, QtCompat=None),
    "distutils.version": _module(LooseVersion=str),
}
_lacking = _STAND_INS.keys() - sys.modules.keys()
sys.modules.update({name: _STAND_INS[name] for name in _lacking})
try:
    from NodeGraphQt.qgraphics.node_abstract import AbstractNodeItem
    from NodeGraphQt.qgraphics.pipe import PipeItem
    from NodeGraphQt.widgets.viewer import NodeViewer
finally:
    for _name in _lacking:
        del sys.modules[_name]

__all__ = ["AbstractNodeItem", "NodeViewer", "PipeItem"]
