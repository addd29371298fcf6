"""The endings of FCS files, by which folders are searched and sheets are matched."""

SUFFIXES = (".fcs", ".lmd")
