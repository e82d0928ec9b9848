"""Turn the settings that a user gives into a run's whole config."""
