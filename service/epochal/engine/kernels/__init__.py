"""What lies below the matrices: memory, vector instructions, threads and Numba's settings."""
