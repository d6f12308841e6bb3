"""Holds `ccbridge demo` and the scripted model that it shares with the tests."""
