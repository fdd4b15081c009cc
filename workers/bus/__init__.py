"""Message types, their encoding, the sockets and the worker loop."""
