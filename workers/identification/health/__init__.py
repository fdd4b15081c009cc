"""The health of the cameras and the store, and its metrics."""
