"""The gallery, the decision and the store."""
