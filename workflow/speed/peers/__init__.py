"""The other side of the benchmark. These run in environments of their own, without drn."""
