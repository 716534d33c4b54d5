"""`orch mcp` and `inbox mcp`: the same commands, as tools on stdio."""
