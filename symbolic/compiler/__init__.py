"""From SymPy to a graph of operations, and from that to the code that the solvers run."""
