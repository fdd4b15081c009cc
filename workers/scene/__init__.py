"""Background model, blobs and tracks, shared by every sensor."""
