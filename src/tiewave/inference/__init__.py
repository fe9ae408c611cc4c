"""What the model families share: estimates, tests, goodness of fit, workers."""
