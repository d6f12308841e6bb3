"""Assembles the REST API from the apps' routers."""
