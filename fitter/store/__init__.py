"""The SQLite file that keeps measurements, sets and the links between them."""
