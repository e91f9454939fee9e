"""Population methods: a genetic algorithm and an evolution strategy."""
