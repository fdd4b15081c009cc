"""What `import gaitid` offers. It calls the same objects as the commands do."""
