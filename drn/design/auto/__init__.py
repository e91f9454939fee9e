"""The automatic designer. `designer.py` is the place to start reading."""
