"""Pages, routes, MCP tools and commands each make one call into this package."""
