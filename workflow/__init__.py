"""The workflow: rules, the scripts that they run, and the report notebooks."""
