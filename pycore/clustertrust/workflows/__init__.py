"""Whole jobs: the audit, cohorts, and the steps of reading and writing FCS files."""
