"""Input and output records: logs, simulated plants and public measurements."""
