"""From a table to a recommended model, with an honest estimate of how good it is."""
