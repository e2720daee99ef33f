"""From measurements to cells. No tyre model is used here, so `fit` and `score` share it all."""
