"""The steps of reading and writing FCS files, for a loop of your own over a large cohort.

`read_fcs` is `check_files`, `plan_reading`, then `read_file` for each of the plan's readings.
`write_fcs` is `check_files`, `copy_paths`, `number_clusters`, then `write_copy` for each file,
and `write_key`. Their arguments and results can be pickled.
"""

from clustertrust.io.fcs.header import check_files
from clustertrust.io.fcs.key import write_key
from clustertrust.io.fcs.label_channels import number_clusters
from clustertrust.io.fcs.reading import plan_aligned_reading as plan_reading
from clustertrust.io.fcs.reading import read_file
from clustertrust.io.fcs.writing import copy_paths, write_copy

__all__ = [
    "check_files",
    "copy_paths",
    "number_clusters",
    "plan_reading",
    "read_file",
    "write_copy",
    "write_key",
]
