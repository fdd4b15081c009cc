"""Accuracy protocols, run through the service's own stages."""
