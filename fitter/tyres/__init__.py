"""Tyre equations, their coefficients, and the `Tyre` value."""
