"""Drawing results with matplotlib."""
