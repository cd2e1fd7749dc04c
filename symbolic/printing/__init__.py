"""Equations for people to read, as text and as LaTeX."""
