"""Networks: simulate, differentiate, add or drop a unit."""
