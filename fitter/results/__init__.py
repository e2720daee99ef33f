"""Fits, scores and runs as plain values."""
