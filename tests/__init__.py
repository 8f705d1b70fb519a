"""A package, so that the benchmarks find its clusters before any installed package of the same name."""
