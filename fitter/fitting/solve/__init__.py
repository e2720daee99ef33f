"""From cells to coefficients."""
