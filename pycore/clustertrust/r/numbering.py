"""R numbers clusters from 1."""

from clustertrust.toc.estimator import TOC


class TOCFromOne(TOC):
    """TOC whose fits number their clusters 1, 2, ... A model keeps its numbers when it is saved."""

    first_number = 1
