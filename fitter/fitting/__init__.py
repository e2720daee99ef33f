"""Finds coefficients from measurements, and how far to trust them."""
