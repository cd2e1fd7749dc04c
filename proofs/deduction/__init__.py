"""Symbolic arguments, by cases on polynomial equations."""
