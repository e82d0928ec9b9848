"""The studies of the capacity paper."""
