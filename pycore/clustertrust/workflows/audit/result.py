"""What an audit found."""

import os
from pathlib import Path
from textwrap import fill

from clustertrust.io.fcs.sources import Sources
from clustertrust.plot.tables import AuditTables
from clustertrust.report import write_page
from clustertrust.report.prose import leading_findings

WIDTH = 100


class Audit(AuditTables):
    """The result of `audit`.

    Attributes
    ----------
    findings : DataFrame
        What is amiss, the worst first: its "kind", the "cluster" and the "other" one that it
        concerns, if any, and its "text". The kinds are "batch", "drift", "lumped", "one_sample",
        "outliers" and "cut_in_two".
    merges : DataFrame
        The suggested merges, the surest first: each "cluster", the one that it goes "into", and the
        "marker" and "difference" as in `borders`.
    cells : DataFrame
        A row per cell: "cluster" as given, "state", "confidence", "runner_up" and, with runs or a
        clusterer, "cake". A cell labelled -1 or not at all has missing results. Cells from FCS
        files have a "file_id", by which `write_fcs` knows their files.
    clusters : DataFrame
        A row per cluster: "size", "merge_percent", "orbit_percent", "escape_percent",
        "median_confidence", "lineage", "overlap_index", its nearest "rival", a "verdict" that is
        empty unless it looks like part of a population that was cut, "median_cake" where cells have
        a CAKE, and "<marker>_median" for each marker.
    scores : dict
        "gap", its standard error "gap_se", "gap_one_cluster", "overlap_index" and
        "weighted_overlap_index". With `truth`, also those of `ClusterScore`, "mean_f1" and
        "calibration_error": the mean gap between confidence and the share that is right.
    samples : DataFrame or None
        A row per "sample" and "cluster": "n_cells" and their "percent" of the sample's labelled
        cells, and "n_confident" and "percent_confident" among its confident cells alone. The range
        that doubtful cells allow is "percent_low" to "percent_high". "n_escape" counts outliers,
        and "expected_error" is the share of the cells that is expected to belong elsewhere.
    metadata : DataFrame or None
        The sample sheet, indexed by "sample". Its columns and short names are in `samples` too.
        Where it gave short names, "file" holds the names that the cells have.
    sample_medians : DataFrame or None
        A row per "sample" and "cluster" that has cells: "n_cells" and each "<marker>_median".
    comparison : Comparison or None
        From `run_cohort` with `compare`. The page shows it.
    populations : DataFrame or None
        With `truth`, `ClusterScore.per_class`.
    calibration : DataFrame or None
        With `truth`, a row for each tenth of confidence, from "low" to "high", that has known
        cells: "n_cells", their "mean_confidence", and the "share_right", which are of the
        commonest class in their cluster.
    validation : DataFrame or None
        For a cohort that was labelled from gates, `TOC.validation_`, with the column "cluster".
    overlap : DataFrame
        Clusters by clusters: the share of the row's cells that do not overlap the column.
    borders : DataFrame
        A row per "cluster" and "other" that touch: their "contact" (the greater share of one's
        neighbours that lie in the other), the "density" between them (1 for no dip), whether they
        look "cut_in_two", the "marker" whose medians differ most, and that "difference" as a share
        of its range.
    gap_curve : DataFrame or None
        `choose_k`'s table for k-means on a small sample. None for fewer than ten cells.
    preview : DataFrame
        A sample of the cells for the page: "PC1", "PC2", "cluster", "state" and "confidence".
    n_unlabelled : int
    markers, state_markers : list of str
        Those that were clustered, and those that only have medians.
    recipe : dict or None
        How `read_fcs` prepared the cells.
    settings : dict
    seed : int
    versions : dict
    note : str
        Text for the top of the page, such as what was sampled.
    histograms : DataFrame
        A row per "marker" and bin, for `plot.histograms`.
    flagged : DataFrame or None
        For cells that `read_fcs` cleaned, a row per "sample": "n_events", of which "n_cells",
        "n_debris", "n_doublet", "n_dead" and "n_bead", and a "note" on any gates of its own.
    alignment_preview : DataFrame or None
        For a cohort whose batches were aligned, their histograms before and after.
    cleanup_preview : DataFrame or None
        A sample of the events on each gate's axes, for `plot.cleanup`.
    """

    def to_html(self, path: str | os.PathLike[str], *, title: str = "Clustering audit") -> Path:
        """Write one self-contained page, whole or not at all, and return its path."""
        return write_page(self, path, title, Sources.of_table(self.cells).mode)

    def __repr__(self) -> str:
        columns = ["size", "orbit_percent", "escape_percent", "median_confidence", "overlap_index"]
        table = self.clusters[[*columns, "rival"]].to_string(
            float_format="{:.2f}".format, max_rows=60
        )
        found = "\n".join(
            fill(text, WIDTH, initial_indent="- ", subsequent_indent="  ")
            for text in leading_findings(self.findings)
        )
        return (
            f"Audit of {self.clusters['size'].sum():,} cells ({self.n_unlabelled:,} more have no "
            f"label).\n{found}\n\n{table}"
        )
