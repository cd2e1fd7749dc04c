"""Branches of solutions as a parameter moves."""
