"""The compiled core of the perceptron. Each module builds on those before it.

simd        a vector type for numba
elementary  exp, log and tanh of vectors
products    matrix products over tiles of rows
network     the forward pass, the loss and its gradient
lbfgs       the optimiser
entry       what Python calls, and its cache on disk
"""
