"""Functions, averages and their derivatives, on SymPy expressions."""
