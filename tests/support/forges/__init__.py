"""A repository on a real Gitea or on a loopback GitHub, with a colleague who reviews and pushes.

Both protect `main`: the owner cannot push to it, and a merge needs the status `ci` and no objection.
"""
