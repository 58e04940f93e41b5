"""The sets of k-extendible states, which close in on the separable set from outside."""
