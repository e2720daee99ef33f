"""The staged fit of a whole Magic Formula tyre: forces and moments, pure and combined."""
