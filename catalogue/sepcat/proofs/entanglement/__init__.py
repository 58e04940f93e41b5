"""Searches for witnesses. Each takes a state and its dims, and gives the best witness of its kind."""
