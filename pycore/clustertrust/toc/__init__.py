"""Trust Orbit Computation on arrays. `workflows.estimator` is its public face."""
