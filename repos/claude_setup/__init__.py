"""This package gives a job what the owner's own Claude Code would have. See docs/claude-code.md.

Loading a repo's settings would also run its hooks and apply its `env`, so each part is handed over by itself.
"""
