"""Batch alignment: each batch is moved onto those that were aligned before it."""
