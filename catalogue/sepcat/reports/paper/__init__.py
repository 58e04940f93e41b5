"""The experiments of Lu et al., "A Separability-Entanglement Classifier via Machine Learning" (2018)."""
