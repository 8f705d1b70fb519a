"""Imported last by the process that local workers are forked from, to do once what each would repeat."""

import gc

from dgse.learners.mlp.kernel.entry import widen

widen.load()  # The first kernel, however small, pays for numba's start-up.
gc.freeze()  # The workers' collections then skip the libraries, and leave their memory shared.
