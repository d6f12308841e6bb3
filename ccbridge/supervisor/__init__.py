"""`serve` prepares the data folder, then keeps the web server, the cluster and the sweep alive."""
