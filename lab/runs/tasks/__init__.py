"""How a run's agents are validated, tested and logged."""
