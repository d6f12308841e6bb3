"""A runner is the detached process that drives Claude Code for one job. Start reading at `main`."""
