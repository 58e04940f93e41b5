"""Pictures from plain arrays. Each function returns a matplotlib Figure and touches no global state."""
