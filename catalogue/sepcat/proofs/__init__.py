"""Proofs of separability and of entanglement, and the checker of both."""
