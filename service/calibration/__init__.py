"""Calibrating rigs and cameras."""
