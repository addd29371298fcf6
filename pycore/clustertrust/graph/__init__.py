"""The landmark graph: all that is learnt about the cells before there are clusters."""
