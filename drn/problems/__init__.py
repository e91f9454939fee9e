"""Test functions for optimisers."""
