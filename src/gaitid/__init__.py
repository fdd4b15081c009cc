"""Recognises enrolled people by their walk."""

__version__ = "0.3.0"
