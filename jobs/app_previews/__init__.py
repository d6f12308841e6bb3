"""An app preview runs the repo's `preview` command in a job's workspace, for a browser to open.

The web server starts and watches it, and keeps its state in memory. The phone-sized copies of artifacts are
another thing: see `artifacts.previews`.
"""
