MAX_NAMED_SAMPLES <- 20

#' Pictures of how far to believe an audit
#'
#' * `plot_reliability()`: confidence against the share of cells that are right, for an audit with
#'   `truth`. A dot stands for a tenth of the range of confidence, and grows with its cells. Dots
#'   above the diagonal are right more often than their confidence says.
#' * `plot_abundance_ranges()`: each cluster's share of each sample as a dot, with the range that
#'   doubtful cells allow. The last row has each sample's share of `ESCAPE` cells, which count in
#'   their clusters too.
#'
#' @param report The result of [audit()] or [run_cohort()], or a container that has been audited.
#' @return A ggplot.
#' @seealso [plot_abundance()]
#' @examples
#' blood <- simulate_cytometry(2000, random_state = 1)
#' report <- audit(blood$cells, TOC(blood$cells, 8)$labels, truth = blood$truth)
#' plot_reliability(report)
#' plot_abundance_ranges(report)
#' @export
plot_reliability <- function(report) {
  report <- as_audit(report)
  if (is.null(report$calibration)) {
    fail("This audit has no calibration. Pass truth = to audit().")
  }
  ggplot2::ggplot(report$calibration, ggplot2::aes(.data$mean_confidence, .data$share_right)) +
    ggplot2::geom_abline(colour = "grey50", linetype = "dashed") +
    ggplot2::geom_path(ggplot2::aes(group = 1), colour = look()$line_colour) +
    ggplot2::geom_point(ggplot2::aes(size = .data$n_cells), colour = look()$line_colour) +
    ggplot2::coord_equal(xlim = 0:1, ylim = 0:1) +
    ggplot2::labs(
      x = "Confidence", y = "Share that is right", size = "Cells",
      subtitle = sprintf("Calibration error %.3f", report$scores[["calibration_error"]])
    ) +
    plain_theme()
}

#' @rdname plot_reliability
#' @export
plot_abundance_ranges <- function(report) {
  samples <- samples_by_group(as_audit(report))
  if (is.null(samples$percent_low)) {
    fail("This audit has no ranges of abundance. Pass samples = to audit().")
  }
  samples <- samples[!is.na(samples$percent), ]
  totals <- stats::aggregate(samples[c("n_escape", "n_cells")], samples["sample"], sum)
  escape <- 100 * totals$n_escape / totals$n_cells
  rows <- c(levels(samples$cluster), "ESCAPE")
  table <- data.frame(
    sample = c(samples$sample, totals$sample),
    row = as.character(c(as.integer(samples$cluster), rep(length(rows), nrow(totals)))),
    percent = c(samples$percent, escape),
    low = c(samples$percent_low, escape),
    high = c(samples$percent_high, escape)
  )
  n_samples <- nlevels(table$sample)
  ggplot2::ggplot(table, ggplot2::aes(.data$percent, .data$row, colour = .data$sample)) +
    ggplot2::geom_pointrange(
      ggplot2::aes(xmin = .data$low, xmax = .data$high),
      position = ggplot2::position_dodge(0.8), size = 0.1
    ) +
    named_axis(ggplot2::scale_y_discrete, rev(paste(seq_along(rows))), rev(short_names(rows))) +
    ggplot2::scale_x_sqrt(breaks = c(0, 1, 5, 10, 20, 40, 70, 100), limits = c(0, NA)) +
    ggplot2::scale_colour_manual(
      "Sample",
      values = rep_len(unlist(look()$cluster_colours), n_samples), labels = short_names,
      guide = if (n_samples > MAX_NAMED_SAMPLES) "none" else "legend"
    ) +
    ggplot2::labs(x = "% of the sample's cells", y = "Cluster") +
    plain_theme(panel.grid.major.y = ggplot2::element_blank())
}
