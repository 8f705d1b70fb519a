"""The numbers: read from a results grid, pooled and tested. Nothing here formats or draws."""
