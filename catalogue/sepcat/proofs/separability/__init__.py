"""Searches for mixtures of product states. What they find counts only once the checker has passed it."""
