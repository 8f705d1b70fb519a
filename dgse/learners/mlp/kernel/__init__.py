"""The perceptron's compiled training, on top of `dgse.runtime.simd`. Each module uses those before it.

columns  each feature's bounds and quantiles
network  the loss and its gradient
lbfgs    the optimiser
entry    what Python calls
"""
