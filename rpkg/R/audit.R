#' Judge a clustering from any method
#'
#' Gives each cell a state and a confidence, as [TOC()] does, without changing its cluster. It adds
#' the Overlap Index, the gap, and findings such as two populations in one cluster.
#'
#' @inheritParams TOC
#' @param labels The clustering of `X`, with at most 1,000 clusters. Cells labelled -1 or `NA` are
#'   left out. See [inputs].
#' @param truth Known classes, such as manual gates, for any of the cells.
#' @param samples Each cell's sample. By default, a table's column `sample` or `sample_id`, or a
#'   container's `sample_id`, as in CATALYST.
#' @param runs Runs of the method that made `labels`, for [cake()].
#' @param clusterer In place of `runs`, that method itself, as for [ensemble()]. It runs `n_runs`
#'   times: with new seeds if it has an argument `seed`, and otherwise on 80% of the cells.
#' @param n_runs The number of those runs.
#' @param min_confidence The least confidence of a cell that counts as confident in its sample.
#' @param metadata A data frame, or a CSV or Excel file, with a row per sample: its `sample` or
#'   `file`, and columns such as `batch` and `condition`. Beside `file`, `sample` gives short names.
#' @return A list of class `Audit`, or the container with the columns of `cells` added and the
#'   audit in [stored_result()].
#'
#' * `findings`: what is amiss, the worst first: its `kind`, the `cluster` and the `other` one that
#'   it concerns, and its `text`. The kinds are `batch`, `drift`, `lumped`, `one_sample`, `outliers`
#'   and `cut_in_two`. Printing shows the `leading_findings`, which are a few of each kind.
#' * `merges`: each `cluster` that could be merged `into` another, the surest first.
#' * `metadata`: the sample sheet. Its columns and short names are in `samples` too.
#' * `cells`, which [as.data.frame()] gives too: each cell's `cluster`, `state`, `confidence`,
#'   `runner_up` and, with runs or a clusterer, `cake`.
#' * `clusters`: each one's size, share of each state, median confidence, `overlap_index`, nearest
#'   `rival`, `verdict` and marker medians. [summary()] gives it without the medians, and `medians`
#'   holds those as a matrix.
#' * `samples`: the cells and the confident cells of each sample and cluster, as counts and
#'   percentages. The range that doubtful cells allow is `percent_low` to `percent_high`.
#'   `n_escape` counts the outliers, and `expected_error` is as in [expected_error()].
#' * `counts`, `sample_medians`: the cells as a matrix of clusters by samples, as edgeR takes them,
#'   and the marker medians of each sample and cluster that has cells.
#' * `comparison`: from [run_cohort()] with `compare`, as [compare()] gives it.
#' * `scores`: the gap, the Overlap Index and, with `truth`, those of [ClusterScore()] and the
#'   `calibration_error`: the mean gap between confidence and the share that is right.
#' * `populations`: with `truth`, the table of [per_class()].
#' * `calibration`: with `truth`, the `mean_confidence` and the `share_right` of the known cells in
#'   each tenth of confidence. A cell is right when its class is the commonest in its cluster.
#' * `overlap`, `borders`: the Overlap Index of each pair, and the pairs that touch.
#' * `flagged`: for cells that [read_fcs()] cleaned, each sample's count of each kind of event.
#' * `gap_curve`, `preview`, `n_unlabelled`, `markers`, `state_markers`, `recipe`, `settings`,
#'   `seed`, `versions`, and a `note` for the top of the page.
#' @seealso [to_html()], [plot_heatmap()], [plot_reliability()]
#' @examples
#' blood <- simulate_cytometry(2000, random_state = 1)
#' clusters <- kmeans(blood$cells[-(1:2)], 10, iter.max = 50)$cluster
#' report <- audit(blood$cells, clusters, truth = blood$truth)
#' report
#' head(report$samples)
#' @export
audit <- function(X, labels, truth = NULL, samples = NULL, ..., runs = NULL, clusterer = NULL,
                  n_runs = 10, min_confidence = 0.5, standardize = FALSE, n_neighbors = 25,
                  n_landmarks = 25000, device = "auto", random_state = NULL, key = "audit",
                  metadata = NULL) {
  check_string(key, "key")
  settings <- own_arguments(
    except = c("labels", "truth", "samples", "runs", "clusterer", "metadata")
  )
  settings <- seeded(settings)
  cells <- read_cells(X, ...)
  reply <- with_seed(settings$random_state, call_core(
    "audit", settings,
    X = cells$parts, labels = label_parts(labels, "labels", cells),
    truth = label_parts(truth, "truth", cells),
    samples = label_parts(samples %||% known_samples(cells), "samples", cells),
    runs = if (!is.null(runs)) read_runs(runs, "runs", cells)$parts,
    clusterer = clusterer_parts(clusterer, "clusterer", cells), metadata = sheet_parts(metadata)
  ))
  deliver(new_audit(reply, cells$ids), cells, key)
}

known_samples <- function(cells) {
  if (is.null(cells$container)) {
    return(cells$samples)
  }
  cell_metadata(cells$container)[["sample_id"]]
}

new_audit <- function(report, ids) {
  clusters <- levels(report$clusters$cluster)
  report$cells <- with_file_ids(per_cell(report$cells, ids), report)
  report[c("clusters", "populations")] <- lapply(report[c("clusters", "populations")], name_rows)
  dimnames(report$overlap) <- list(cluster = clusters, competitor = clusters)
  report$state_markers <- as.character(report$state_markers)
  markers <- c(report$markers, report$state_markers)
  dimnames(report$medians) <- list(cluster = clusters, marker = markers)
  if (!is.null(report$counts)) {
    dimnames(report$counts) <- list(cluster = clusters, sample = levels(report$samples$sample))
  }
  report["comparison"] <- list(new_comparison(report$comparison))
  report["recipe"] <- list(new_recipe(report$recipe))
  report$versions$R <- format(getRversion())
  new_result(report, "Audit")
}

#' @export
as.data.frame.Audit <- function(x, row.names = NULL, optional = FALSE, ...) {
  x$cells
}

#' @export
summary.Audit <- function(object, ...) {
  object$clusters[!endsWith(names(object$clusters), "_median")]
}

#' @export
print.Audit <- function(x, ...) {
  writeLines(strwrap(c(x$note[nzchar(x$note)], paste0(
    "Audit of ", count(sum(x$clusters$size)), " cells (", count(x$n_unlabelled), " more have no ",
    "label)."
  ))))
  writeLines(c(strwrap(sprintf("- %s", x$leading_findings), exdent = 2), ""))
  shown <- c(
    cluster = "cluster", size = "size", `orbit %` = "orbit_percent", `escape %` = "escape_percent",
    confidence = "median_confidence", overlap_index = "overlap_index", rival = "rival"
  )
  print_table(stats::setNames(x$clusters[shown], names(shown)))
  invisible(x)
}

#' Write an audit as a web page
#'
#' The page needs no other file, and is written whole or not at all.
#'
#' @param object The result of [audit()] or [run_cohort()], or a container that has been audited.
#' @param path The file.
#' @param title The page's title.
#' @param ... Not used.
#' @return The path, invisibly.
#' @examples
#' page <- to_html(audit(iris[1:4], iris$Species), tempfile(fileext = ".html"))
#' if (interactive()) browseURL(page)
#' @export
to_html <- function(object, ...) {
  UseMethod("to_html")
}

#' @rdname to_html
#' @export
to_html.Audit <- function(object, path, title = "Clustering audit", ...) {
  check_no_dots(...)
  title <- check_string(title, "title")
  path <- one_path(path, "path")
  invisible(call_core("audit_to_html", report = audit_parts(object), path = path, title = title))
}

audit_parts <- function(object) {
  derived <- c(
    "cells", "counts", "medians", "state_markers", "leading_findings", "file_ids", "sources"
  )
  report <- unclass(object)[setdiff(names(object), derived)]
  is_table <- vapply(report, is.data.frame, TRUE)
  report[is_table] <- lapply(report[is_table], table_parts)
  report$overlap <- number_parts(report$overlap)
  report$markers <- as.list(report$markers)
  report["comparison"] <- list(comparison_parts(report$comparison))
  report["recipe"] <- list(recipe_parts(report$recipe))
  parts("audit", report = report)
}

#' @export
to_html.default <- function(object, ...) {
  to_html(as_audit(object, "object"), ...)
}

as_audit <- function(x, name = "report") {
  if (is_container(x)) {
    x <- default_result(x, "audit", "audit()")
  } else if (inherits(x, "Cohort")) {
    x <- x$report
  }
  if (!inherits(x, "Audit")) {
    fail(name, " must be the result of audit() or run_cohort(), not ", describe(x), ".")
  }
  x
}
