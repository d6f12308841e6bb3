"""This package runs git, reads history and lands commits."""
