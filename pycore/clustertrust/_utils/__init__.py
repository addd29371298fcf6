"""What every method shares: the checks of input, count tables, seeds and devices."""
