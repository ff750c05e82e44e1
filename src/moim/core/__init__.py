"""What every layer stands on: neighbours, distances, threads, compiled kernels and errors."""
