#' Pictures of how the files were read
#'
#' * `plot_cleanup()`: each step of the clean-up, on a sample of the events that reach it. Flagged
#'   ones are orange. The line is the cohort's threshold, from which a file that has a gate of its
#'   own may differ.
#' * `plot_histograms()`: each marker's histogram after the transform, with its cofactor. Unstained
#'   cells should form one peak. Two around zero mean that the cofactor is too small.
#'
#' @param source Cells from [read_fcs()], or the result of [audit()] or [run_cohort()] on them.
#' @return A ggplot.
#' @seealso [flag_events()]
#' @examples
#' folder <- tempfile()
#' simulate_fcs(folder, n_cells = 2000)
#' cells <- read_fcs(folder, verbose = FALSE)
#' plot_cleanup(cells)
#' plot_histograms(cells)
#' @export
plot_cleanup <- function(source) {
  events <- call_core("cleanup_points", source = source_parts(source))
  events$panel <- factor(events$panel, unique(events$panel))
  lines <- events[!duplicated(events$panel) & !is.na(events$threshold), ]
  ggplot2::ggplot(events[!is.na(events$x + events$y), ], ggplot2::aes(.data$x, .data$y)) +
    ggplot2::geom_point(ggplot2::aes(colour = .data$flagged), size = 0.3, alpha = 0.6) +
    ggplot2::geom_vline(ggplot2::aes(xintercept = .data$threshold), lines, linetype = "dashed") +
    ggplot2::facet_wrap("panel", scales = "free") +
    ggplot2::scale_colour_manual(
      values = c(`FALSE` = look()$line_colour, `TRUE` = look()$mark_colour), guide = "none"
    ) +
    ggplot2::labs(x = NULL, y = NULL) +
    plain_theme(strip.text = ggplot2::element_text(hjust = 0))
}

#' @rdname plot_cleanup
#' @export
plot_histograms <- function(source) {
  bins <- call_core("histogram_bins", source = source_parts(source))
  bins$panel <- factor(bins$panel, unique(bins$panel))
  ggplot2::ggplot(bins, ggplot2::aes(.data$value, .data$height)) +
    ggplot2::geom_area(fill = look()$state_colours$MERGE) +
    ggplot2::facet_wrap("panel", scales = "free_x") +
    ggplot2::labs(x = "Value (each marker's cofactor is in brackets)", y = NULL) +
    plain_theme(axis.text.y = ggplot2::element_blank(), panel.grid = ggplot2::element_blank())
}

source_parts <- function(source) {
  if (is.data.frame(source) || is.matrix(source)) {
    return(read_cells(source)$parts)
  }
  audit_parts(as_audit(source, "source"))
}
