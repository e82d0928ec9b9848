"""A run's life: start it, train it, save it and go on with it."""
