"""Populations, resets and generations: who plays, who learns, who is replaced, who imitates."""
