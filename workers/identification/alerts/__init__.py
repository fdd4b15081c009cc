"""Rules that select walkers, and the alerts that they raise."""
