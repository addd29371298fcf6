#' Compare groups of samples
#'
#' Tests each cluster's abundance, and each marker's median within it, between groups or along a
#' number. The sample is the unit, never the cell. Samples with a missing value or no cells are left
#' out, with a warning. Too few samples, or a confounded design, is an error.
#'
#' A cluster's log share of each sample is fitted by weighted least squares, and so is each median
#' of at least five cells. Shares sum to one, so when a large cluster grows the others fall. Call
#' `clustertrust::compare()` if igraph or testthat masks it.
#'
#' @param report The result of [audit()] or [run_cohort()], or a container that has been audited.
#' @param column The column of the sample sheet to test. Each group is compared with the reference.
#'   Numbers of three or more values are tested for a linear trend.
#' @param paired_by The column that says which samples are from one donor, who is then compared with
#'   themself. A donor's samples of one group are pooled, so they count once.
#' @param adjust_for Covariates, such as `"batch"` or `"age"`. Numbers enter as a linear term.
#' @param reference The group to compare the others with. The default is a factor's first level, or
#'   else the first in sorted order. With it, numbers are groups too.
#' @param metadata A sample sheet, as a data frame or a path, in place of the one that `report` has.
#' @return A list of class `Comparison`.
#'
#' * `abundance`, which [as.data.frame()] gives too: a row per `cluster` and `contrast`. The
#'   `effect` is the log2 fold change in the cluster's share, with a 95% interval from `effect_low`
#'   to `effect_high`, a `p_value`, and the table's false discovery rate `fdr`. `n_samples` took
#'   part. `caution` says why there is no test, or why a difference may mislead.
#' * `markers`: the same for each `cluster`, `marker` and `contrast`. The effect is a difference in
#'   medians, in the data's units.
#' * `samples`: what was tested, for each `sample` and `cluster`.
#' * `column`, and the `method` in words.
#' @seealso [plot_comparison()]
#' @examples
#' blood <- simulate_cytometry(3000, n_samples = 6, random_state = 1)
#' sheet <- data.frame(sample = unique(blood$cells$sample), condition = c("before", "after"))
#' report <- audit(blood$cells, blood$truth)
#' result <- compare(report, "condition", reference = "before", metadata = sheet)
#' result
#' plot_comparison(result)
#' @export
compare <- function(report, column, paired_by = NULL, adjust_for = NULL, reference = NULL,
                    metadata = NULL) {
  new_comparison(call_core(
    "compare",
    report = audit_parts(as_audit(report)), column = column, paired_by = paired_by,
    adjust_for = adjust_for, reference = reference, metadata = sheet_parts(metadata)
  ))
}

new_comparison <- function(fields) {
  if (!is.null(fields)) structure(fields, class = "Comparison")
}

comparison_parts <- function(result) {
  if (is.null(result)) {
    return(NULL)
  }
  tables <- lapply(result[c("abundance", "markers", "samples")], table_parts)
  parts("comparison", tables = tables, column = result$column, method = result$method)
}

#' @export
as.data.frame.Comparison <- function(x, row.names = NULL, optional = FALSE, ...) {
  x$abundance
}

#' @export
print.Comparison <- function(x, ...) {
  writeLines(strwrap(x$method))
  tables <- list(abundance = x$abundance, `marker medians` = x$markers)
  for (name in names(tables)) {
    tested <- tables[[name]][!is.na(tables[[name]]$fdr), ]
    cat(sprintf(
      "\nTests of %s: %d of %d have an FDR below 0.05.\n",
      name, sum(tested$fdr < 0.05), nrow(tested)
    ))
    if (nrow(tested) > 0) {
      first <- utils::head(tested[order(tested$p_value), names(tested) != "n_samples"], 10)
      print(first, digits = 3, row.names = FALSE)
    }
  }
  invisible(x)
}

#' A comparison, with each sample as a point
#'
#' Each cluster has a panel, and lines join the samples of a pair.
#'
#' @param result The result of [compare()].
#' @param clusters Those to show. The default is the twelve with the lowest p-values.
#' @param marker The marker whose medians to show, in place of abundance.
#' @return A ggplot.
#' @inherit compare examples
#' @export
plot_comparison <- function(result, clusters = NULL, marker = NULL) {
  if (!inherits(result, "Comparison")) {
    fail("result must come from compare(), not ", describe(result), ".")
  }
  points <- call_core(
    "comparison_points",
    result = comparison_parts(result), marker = marker,
    clusters = if (!is.null(clusters)) as.list(as.character(clusters))
  )
  points <- points[order(points$panel, points$x), ]
  points$title <- factor(points$title, unique(points$title))
  groups <- levels(points$value)
  points$colour <- rep_len(unlist(look()$cluster_colours), max(length(groups), 1))[
    if (is.null(groups)) 1 else as.integer(points$value)
  ]
  ggplot2::ggplot(points, ggplot2::aes(.data$x, .data$y)) +
    ggplot2::geom_line(
      ggplot2::aes(group = .data$pair), points[!is.na(points$pair) & !is.na(points$y), ],
      colour = look()$missing_colour
    ) +
    ggplot2::geom_point(ggplot2::aes(colour = I(.data$colour)), na.rm = TRUE) +
    ggplot2::facet_wrap(~title, ncol = 4, scales = "free_y") +
    ggplot2::labs(x = result$column, y = points$y_title[[1]]) +
    plain_theme() +
    list(
      if (is.null(marker)) ggplot2::expand_limits(y = 0),
      if (!is.null(groups)) {
        ggplot2::scale_x_continuous(
          breaks = seq_along(groups) - 1, labels = short_names(groups),
          limits = c(0, length(groups)) - 0.5, guide = ggplot2::guide_axis(angle = 45)
        )
      }
    )
}
