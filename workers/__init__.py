"""The data path, from frames to identity events. It never imports service."""
