"""Train, keep and evaluate one run."""
