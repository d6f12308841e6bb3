"""OAuth for chat connectors."""
