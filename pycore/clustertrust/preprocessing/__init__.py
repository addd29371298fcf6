"""The recipe that turns stored values into cells to cluster, and its steps."""
