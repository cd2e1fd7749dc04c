"""The numbers that compiled code runs on: float64, Arb and mpmath, with their error bounds."""
