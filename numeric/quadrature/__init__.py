"""Averages over a measure, in any arithmetic."""
