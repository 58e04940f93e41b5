"""States: dims and cuts, validation, features, samplers and named families."""
