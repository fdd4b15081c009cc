"""A frame in, outlines out."""
