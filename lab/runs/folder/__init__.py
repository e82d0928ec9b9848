"""A run's folder, and what it keeps of its inputs."""
