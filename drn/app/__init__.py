"""What a person sees: the command line, the report and the C export."""
