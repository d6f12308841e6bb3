"""Pages, routes, MCP tools and commands call these to read a repo or change its rights."""
