"""From stereo pairs to head trajectories and their features."""
