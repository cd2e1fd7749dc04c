"""One module for each kind of special point: its equations, and how it is recognised."""
