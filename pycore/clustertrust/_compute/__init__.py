"""Array primitives, once for the CPU and once for CUDA. This layer imports no other."""
