"""Convex hulls of product states, the alpha LP and refinement."""
