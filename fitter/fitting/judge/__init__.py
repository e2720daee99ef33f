"""From a tyre and its cells to a posterior, an accuracy and a verdict."""
