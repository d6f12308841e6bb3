"""Tests that what a release offered still works, and that what it stored still opens.

`released/COMMIT.txt` lists a release's public names and commands. Adding such a file puts the release under
test. `python -m tests.releases.record COMMIT` then pins its routes, tools, settings and defaults as well.
"""
