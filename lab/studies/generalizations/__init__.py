"""The studies of the generalizations paper, Mu and Goodman (2021)."""
