"""Score a whole log, and sum up the scores of many."""
