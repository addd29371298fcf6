MAX_TICKS <- 80
MAX_WRITTEN <- 600

#' Pictures of an audit
#'
#' * `plot_heatmap()`: each cluster's marker medians. Clusters of one lineage stand together.
#' * `plot_states()`: each cluster's shares of core, boundary and outlying cells.
#' * `plot_overlap()`: the Overlap Index of each cluster against each other. A dot marks a pair that
#'   looks like one population cut in two.
#' * `plot_gap()`: the gap by number of clusters. An audit's curve is that of k-means.
#' * `plot_abundance()`: each cluster's share of each sample.
#'
#' [plot()] draws the states of a model or an audit, the abundances of a cohort, the curve of
#' [choose_k()], the pairs of an [OverlapIndex()], the counts of a [ClusterScore()] and the
#' stabilities of [cake()].
#'
#' @param report The result of [audit()] or [run_cohort()], or a container that has been audited.
#'   `plot_states()` also takes the result of [TOC()], and `plot_overlap()` an [OverlapIndex()].
#' @param result The result of [choose_k()], or a `report`.
#' @param scale Show each marker from 0 in its lowest cluster to 1 in its highest. One that
#'   hardly varies stays dark.
#' @param confident Count only the confident cells.
#' @return A ggplot.
#' @seealso [plot_scatter()], [plot_reliability()]
#' @examples
#' blood <- simulate_cytometry(2000, random_state = 1)
#' report <- audit(blood$cells, blood$truth)
#' plot_heatmap(report)
#' plot_states(report)
#' plot_overlap(report)
#' plot_gap(report)
#' plot_abundance(report, confident = TRUE)
#' @export
plot_heatmap <- function(report, scale = TRUE) {
  report <- as_audit(report)
  medians <- report$medians
  scale <- check_flag(scale, "scale") && sum(stats::complete.cases(medians)) > 1
  if (scale) {
    medians[] <- call_core(
      "scaled_medians",
      medians = number_parts(medians), same_units = !report$settings$standardize
    )
  }
  lineages <- report$clusters[["lineage"]]
  is_grouped <- anyDuplicated(lineages) > 0 && length(unique(lineages)) > 1
  if (is_grouped) {
    medians <- medians[order(lineages), , drop = FALSE]
  }
  tiles(gather(medians), "Cluster", "Marker") +
    ggplot2::scale_fill_viridis_c(
      if (scale) "Median,\nscaled" else "Median",
      na.value = look()$missing_colour
    ) +
    if (is_grouped) lineage_marks(lineages, ncol(medians))
}

# A broad line between lineages, and their numbers on the right. Rows count from the bottom.
lineage_marks <- function(lineages, n_markers) {
  sizes <- rev(table(lineages))
  tops <- cumsum(as.vector(sizes)) + 0.5
  list(
    ggplot2::geom_hline(yintercept = tops[-length(tops)], colour = "white", linewidth = 1.5),
    ggplot2::annotate(
      "text",
      x = n_markers + 0.7, y = tops - as.vector(sizes) / 2, label = paste("Lineage", names(sizes)),
      hjust = 0, size = 2.8
    ),
    ggplot2::coord_cartesian(xlim = c(0.5, n_markers + 0.5), expand = FALSE, clip = "off"),
    ggplot2::theme(legend.box.spacing = ggplot2::unit(55, "pt"))
  )
}

#' @rdname plot_heatmap
#' @export
plot_states <- function(report) {
  keys <- if (is_container(report)) names(stored_results(report))
  is_model <- inherits(report, "TOC") || ("toc" %in% keys && !"audit" %in% keys)
  clusters <- if (is_model) cluster_table(report) else as_audit(report)$clusters
  states <- names(look()$state_colours)
  shares <- as.matrix(clusters[paste0(tolower(states), "_percent")])
  colnames(shares) <- states
  sizes <- sprintf("%s (%s)", short_names(row.names(clusters)), count(clusters$size))
  ggplot2::ggplot(gather(shares), ggplot2::aes(.data$value, .data$row, fill = .data$column)) +
    ggplot2::geom_col(position = ggplot2::position_stack(reverse = TRUE), orientation = "y") +
    named_axis(ggplot2::scale_y_discrete, rev(row.names(clusters)), rev(sizes)) +
    ggplot2::scale_x_continuous(expand = c(0.01, 0)) +
    state_scale("fill") +
    ggplot2::labs(x = "% of the cluster's cells", y = "Cluster (cells)") +
    plain_theme(legend.position = "top", panel.grid = ggplot2::element_blank())
}

#' @rdname plot_heatmap
#' @export
plot_overlap <- function(report) {
  is_audit <- !inherits(report, "OverlapIndex")
  if (is_audit) {
    report <- as_audit(report)
  }
  scores <- if (is_audit) report$overlap else as.matrix(report)
  picture <- tiles(gather(scores), if (is_audit) "Cluster" else "Label", "Competitor") +
    ggplot2::scale_fill_distiller(
      "Overlap Index\n(1 = apart)",
      palette = "Oranges", limits = c(min(scores, 0.5, na.rm = TRUE), 1),
      na.value = look()$missing_colour
    )
  if (!is_audit || !any(report$borders$cut_in_two)) {
    return(picture)
  }
  pairs <- report$borders[report$borders$cut_in_two, ]
  dots <- data.frame(row = c(pairs$cluster, pairs$other), column = c(pairs$other, pairs$cluster))
  picture +
    ggplot2::geom_point(ggplot2::aes(shape = "Looks like one\npopulation", fill = NULL), dots) +
    ggplot2::labs(shape = NULL)
}

#' @rdname plot_heatmap
#' @export
plot_gap <- function(result) {
  if (inherits(result, "KChoice")) {
    undecided <- result$at_range_end || isFALSE(result$decided)
    mark <- paste0("Chosen k = ", result$k, if (undecided) " (undecided)")
    return(gap_curve(result$table, result$k, "Gap", mark))
  }
  result <- as_audit(result, "result")
  if (is.null(result$gap_curve)) {
    fail("This audit has too few distinct cells for a gap curve.")
  }
  k <- nrow(result$clusters)
  gap_curve(result$gap_curve, k, "Gap of k-means", paste("This clustering: k =", k))
}

gap_curve <- function(table, k, title, mark) {
  errors <- ggplot2::aes(ymin = .data$gap - .data$se, ymax = .data$gap + .data$se)
  ggplot2::ggplot(table[is.finite(table$gap), ], ggplot2::aes(.data$k, .data$gap)) +
    ggplot2::geom_vline(xintercept = k, colour = look()$mark_colour, linetype = "dashed") +
    ggplot2::geom_line(colour = look()$line_colour) +
    ggplot2::geom_pointrange(errors, colour = look()$line_colour, size = 0.2) +
    ggplot2::scale_x_continuous(breaks = function(limits) unique(round(pretty(limits, 8)))) +
    ggplot2::labs(x = "Number of clusters", y = title, subtitle = mark) +
    plain_theme()
}

#' @rdname plot_heatmap
#' @export
plot_abundance <- function(report, confident = FALSE) {
  samples <- samples_by_group(as_audit(report))
  if (is.null(samples)) {
    fail("This audit has no samples. Pass samples = to audit().")
  }
  column <- if (check_flag(confident, "confident")) "percent_confident" else "percent"
  shares <- data.frame(row = samples$cluster, column = samples$sample, value = samples[[column]])
  text <- ifelse(shares$value > 0 & shares$value < 0.1, "<0.1", sprintf("%.1f", shares$value))
  title <- paste0("% of the sample's\n", if (confident) "confident ", "cells")
  shaded(shares, text, "Cluster", "Sample", title)
}

# Samples are sorted and named by the sheet's condition, or else by its first column.
samples_by_group <- function(report) {
  sheet <- report$metadata
  columns <- setdiff(names(sheet), c("sample", "file"))
  if (length(columns) == 0) {
    return(report$samples)
  }
  groups <- sheet[[if ("condition" %in% columns) "condition" else columns[1]]]
  named <- paste0(sheet$sample, ifelse(is.na(groups), "", paste0(" (", groups, ")")))
  rows <- match(report$samples$sample, sheet$sample)
  replace(report$samples, "sample", list(factor(named[rows], named[order(groups)])))
}

# A heat map on a square-root scale, so that rare populations show beside large ones.
shaded <- function(table, text, row_title, column_title, title) {
  picture <- tiles(table, row_title, column_title) +
    ggplot2::scale_fill_distiller(
      title,
      palette = "Blues", direction = 1, transform = "sqrt", limits = c(0, NA),
      na.value = look()$missing_colour
    )
  if (nrow(table) > MAX_WRITTEN) {
    return(picture)
  }
  table$text <- text
  table$ink <- ifelse(table$value > max(table$value, na.rm = TRUE) / 2, "white", "black")
  words <- ggplot2::aes(label = .data$text, colour = I(.data$ink))
  picture + ggplot2::geom_text(words, table[!is.na(table$value), ], size = 2.8)
}

tiles <- function(table, row_title, column_title) {
  columns <- levels(table$column)
  is_long <- max(nchar(columns)) > 3
  turned <- ggplot2::element_text(angle = 90, hjust = 1, vjust = 0.5)
  ggplot2::ggplot(table, ggplot2::aes(.data$column, .data$row, fill = .data$value)) +
    ggplot2::geom_tile(colour = if (nrow(table) <= MAX_TICKS^2) "white" else NA) +
    named_axis(ggplot2::scale_x_discrete, columns) +
    named_axis(ggplot2::scale_y_discrete, rev(levels(table$row))) +
    ggplot2::labs(x = column_title, y = row_title) +
    plain_theme(panel.grid = ggplot2::element_blank(), axis.text.x = if (is_long) turned)
}

named_axis <- function(scale, names, labels = short_names(names)) {
  shown <- seq(1, length(names), by = ceiling(length(names) / MAX_TICKS))
  scale(limits = names, breaks = names[shown], labels = labels[shown], expand = c(0, 0))
}

state_scale <- function(aesthetic) {
  ggplot2::scale_discrete_manual(
    aesthetic,
    name = NULL, values = unlist(look()$state_colours), labels = unlist(look()$state_names),
    na.value = look()$missing_colour
  )
}

plain_theme <- function(...) {
  ggplot2::theme_minimal() +
    do.call(ggplot2::theme, Filter(Negate(is.null), list(...))) +
    ggplot2::theme(panel.grid.minor = ggplot2::element_blank())
}

# A matrix in long form: row, column and value.
gather <- function(wide) {
  names <- lapply(dimnames(wide), function(x) factor(make.unique(x), make.unique(x)))
  data.frame(row = names[[1]][row(wide)], column = names[[2]][col(wide)], value = as.vector(wide))
}

# The colours of the Python plots and of the page.
look <- function() {
  the$look <- the$look %||% call_core("look")
  the$look
}

short_names <- function(names) {
  as.character(call_core("short_names", names = as.list(names)))
}

#' @export
plot.TOC <- function(x, ...) {
  plot_states(x, ...)
}

#' @export
plot.Audit <- plot.TOC

#' @export
plot.Cohort <- function(x, ...) {
  plot_abundance(x, ...)
}

#' @export
plot.KChoice <- function(x, ...) {
  plot_gap(x, ...)
}

#' @export
plot.OverlapIndex <- function(x, ...) {
  plot_overlap(x, ...)
}

#' @export
plot.ClusterScore <- function(x, ...) {
  counts <- gather(as.table(x))
  shaded(counts, ifelse(counts$value > 0, count(counts$value), ""), "Class", "Cluster", "Cells")
}

#' @export
plot.CAKE <- function(x, ...) {
  table <- x$summary[!is.na(x$summary$cake), ]
  ggplot2::ggplot(table, ggplot2::aes(.data$assignment_stability, .data$geometric_stability)) +
    ggplot2::geom_bin_2d(binwidth = 0.025) +
    ggplot2::scale_fill_viridis_c("Cells", transform = "log10") +
    ggplot2::expand_limits(x = 0:1, y = 0:1) +
    ggplot2::labs(x = "Assignment stability", y = "Geometric stability") +
    plain_theme()
}
