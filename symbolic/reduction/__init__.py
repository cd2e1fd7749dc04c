"""From a free energy to the fewest and best unknowns, face by face."""
