"""`orch serve`: a page for the person, which calls the same commands as the CLI."""
