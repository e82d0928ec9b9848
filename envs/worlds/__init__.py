"""The data that set games are played over."""
