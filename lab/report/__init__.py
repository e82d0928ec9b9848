"""One self-contained HTML page about a run, a sweep, a study or a log."""
