"""`serve`: it prepares the data folder, keeps the web server and the clusters alive, and sweeps."""
