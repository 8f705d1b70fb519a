"""The perceptron's forward pass, compiled by numba. Training builds on it. Each module uses those before it.

vector      a vector type for numba
elementary  exp, log and tanh of vectors
products    matrix products over tiles of rows
forward     the layers' layout and the forward pass
predict     what Python calls; importing it compiles it, or loads it from the cache
"""
