"""What the rules, scripts and notebooks share."""
