"""The two papers' studies, each a sweep and the claims that it puts to the test."""
