"""The identification worker, and the core that it shares with commands and tests."""
