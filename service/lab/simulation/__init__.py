"""Simulated walkers, cameras and recordings with ground truth."""
