"""The three classes of NodeGraphQt that the canvas builds on."""

import sys
import types

# NodeGraphQt imports distutils only to compare versions for its menus, which are not used here.
# The real one comes with setuptools, which takes over a tenth of a second to import.
_stand_in = types.ModuleType("distutils.version")
_stand_in.__dict__["LooseVersion"] = str
sys.modules.setdefault("distutils.version", _stand_in)
try:
    from NodeGraphQt.qgraphics.node_abstract import AbstractNodeItem
    from NodeGraphQt.qgraphics.pipe import PipeItem
    from NodeGraphQt.widgets.viewer import NodeViewer
finally:
    if sys.modules["distutils.version"] is _stand_in:
        del sys.modules["distutils.version"]

__all__ = ["AbstractNodeItem", "NodeViewer", "PipeItem"]
