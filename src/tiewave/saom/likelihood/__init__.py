"""Maximum likelihood, by sampling the paths of micro-steps that lead from one wave to the next."""
