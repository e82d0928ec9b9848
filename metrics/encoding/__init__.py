"""Turn meanings and messages, however they are given, into arrays of codes."""
