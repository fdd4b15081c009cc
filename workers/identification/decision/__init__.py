"""From cycles and strides to events: embedding, tracks, walkers, and announcing."""
