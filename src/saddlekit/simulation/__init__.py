"""Theory beside experiment."""
