"""Populations learnt from the cells that the user has named, for `TOC.fit(X, y)`."""
