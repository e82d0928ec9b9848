"""Many seeds at once: the learners' own step, mapped over stacked weights."""
