"""From one camera's frames to its walkers' tracks and gait features."""
