"""The gaitid command. Heavy imports sit inside the commands, so that the others start quickly."""
