"""Every solution in a domain, by branch and bound: a box is discarded only when a bound shows it empty."""
