"""Outlines in, tracks out."""
