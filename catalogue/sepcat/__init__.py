"""Decide whether quantum states are separable or entangled, with a proof for every verdict."""
