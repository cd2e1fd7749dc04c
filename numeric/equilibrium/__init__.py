"""Which solutions are stable, which is the equilibrium, and its digits."""
