"""Scores of clusterings: CAKE, the gap statistic, the Overlap Index and external scores."""
