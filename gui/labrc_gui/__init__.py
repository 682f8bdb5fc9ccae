"""The desktop application: a viewer and a remote control for runs in other processes."""

import os

# pyqtgraph would otherwise prefer a PyQt that happens to be installed.
os.environ["PYQTGRAPH_QT_LIB"] = "PySide6"
