"""Rechecks certificates in plain NumPy. Nothing here shares code with a solver."""
