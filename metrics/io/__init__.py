"""Read and write logs and tables."""
