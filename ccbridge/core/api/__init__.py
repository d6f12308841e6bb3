"""Holds the code that the apps' routers share. Only API modules import it, as ninja is slow to load."""
