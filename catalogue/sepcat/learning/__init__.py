"""Models that guess a class. A prediction never becomes a verdict."""
