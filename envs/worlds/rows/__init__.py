"""Games over a fixed list of vectors. Tables and colour chips build on these."""
