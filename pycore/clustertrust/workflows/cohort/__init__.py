"""From FCS files to a model, tables, a report and labelled copies, for any number of cells."""

from clustertrust.workflows.cohort.run import Cohort, run_cohort

__all__ = ["Cohort", "run_cohort"]
