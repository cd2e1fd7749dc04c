"""The special points on the branches over a range, with a module for each kind."""
