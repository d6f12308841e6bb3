"""The proxy serves app previews on an origin of their own. It is imported when that is first visited."""
