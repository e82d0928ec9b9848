"""A trained run as a Python object, to talk to and to look at."""
