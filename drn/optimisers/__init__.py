"""Local optimisers: a line search, directions and one driver."""
