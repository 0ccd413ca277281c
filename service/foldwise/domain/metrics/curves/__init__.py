"""How a two-class score behaves over all its thresholds."""
