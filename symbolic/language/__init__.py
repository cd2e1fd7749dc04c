"""The model language: from text to a `Spec`, and from SymPy back to text."""
