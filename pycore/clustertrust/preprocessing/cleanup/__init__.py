"""Clean-up: the gates that tell cells from beads, debris, doublets and dead cells."""
