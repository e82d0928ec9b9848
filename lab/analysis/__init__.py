"""Turn scores into intervals, tables and charts."""
