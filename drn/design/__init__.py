"""Designers: the one place where a network, data and an optimiser meet."""
