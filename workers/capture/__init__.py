"""Devices, streams and recordings. Never imports numba, to keep capture processes small."""
