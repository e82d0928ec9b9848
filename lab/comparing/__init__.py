"""Tell whether conditions differ, from several runs of each."""
