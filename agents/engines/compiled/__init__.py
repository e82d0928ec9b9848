"""`ratio-pg` on the reconstruction game, compiled with Numba, for many pairs at a time."""
