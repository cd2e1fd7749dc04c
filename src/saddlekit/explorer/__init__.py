"""`model.explore()`: sliders in a notebook."""
