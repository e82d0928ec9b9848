"""Speakers and listeners as torch modules."""
