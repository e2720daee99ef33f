"""Readers: files as engineers save them, to measurements in SI units and ISO signs."""
