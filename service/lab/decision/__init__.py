"""Fitting the numbers of the decision: the prior, and each matcher's calibration."""
