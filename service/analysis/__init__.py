"""The service's stages over recordings, and what they saw there."""
