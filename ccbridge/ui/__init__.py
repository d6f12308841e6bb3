"""These are the building blocks of the admin pages: cards, fields, pages and actions."""
