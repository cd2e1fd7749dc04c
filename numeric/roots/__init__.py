"""The solutions of one system at fixed parameters: finding, refining and certifying them."""
