"""Training the outline network, on simulated pictures alone."""
