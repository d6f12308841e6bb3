"""What the apps' routers share. Only API modules import it: ninja is slow to load."""
