#' Choose the number of clusters
#'
#' The gap says how much tighter clusters are than they would be in data with no structure. It
#' favours round clusters of like spread. Real populations are seldom that, and their gap has
#' no peak. Then `decided` is `FALSE`, with a warning: let [TOC()] choose the number instead.
#'
#' @inheritParams inputs
#' @param k_range The numbers to try, none above 1,000.
#' @param clusterer A function of a matrix and the number of clusters, such as [stats::kmeans()],
#'   or an unfitted [TOC()]. See [ensemble()] for what it may return. It runs `B + 1` times for each
#'   k. By default, a fast k-means.
#' @param rule The least k whose gap is within sampling error of the greatest (`"near_maximum"`),
#'   the least within a standard error of the next (`"tibshirani"`), the greatest gap
#'   (`"maximum"`), or the sharpest bend (`"elbow"`).
#' @param B The number of reference sets.
#' @param max_cells Larger data is represented by a random sample. `NULL` uses every cell.
#' @return A list of class `KChoice`: `k`, where 1 means that no structure was found; `decided`,
#'   whether the curve singles it out; `table`, with the `gap` and its `se` for each k, which
#'   [as.data.frame()] and [summary()] give too; `at_range_end`; `n_cells` clustered and
#'   `n_outliers` left out; `rule`, `B` and `seed`.
#' @references Tibshirani, Walther and Hastie (2001). Estimating the number of clusters in a data
#'   set via the gap statistic.
#' @examples
#' set.seed(1)
#' three <- matrix(rnorm(600), ncol = 2) + rep(c(0, 8, 16), each = 100)
#' choice <- choose_k(three, 1:8)
#' choice
#' plot(choice)
#' @export
choose_k <- function(X, k_range = 1:30, clusterer = NULL, ..., rule = "near_maximum", B = 20,
                     max_cells = 20000, random_state = NULL) {
  settings <- own_arguments(except = "clusterer")
  settings <- seeded(settings)
  cells <- read_cells(X, ...)
  choice <- with_seed(settings$random_state, call_core(
    "choose_k", settings,
    X = cells$parts, clusterer = clusterer_parts(clusterer, "clusterer", needs_k = TRUE)
  ))
  new_result(c(choice, list(settings = settings)), "KChoice")
}

#' @export
print.KChoice <- function(x, ...) {
  cat(
    "k = ", x$k, if (isFALSE(x$decided)) ", undecided",
    if (x$at_range_end) ", at the end of the range", " (rule ", x$rule, ", ",
    count(x$n_cells), " cells, ", count(x$B), " reference sets)\n",
    sep = ""
  )
  invisible(x)
}

#' @export
as.data.frame.KChoice <- function(x, row.names = NULL, optional = FALSE, ...) {
  x$table
}

#' @export
summary.KChoice <- function(object, ...) {
  object$table
}

#' The gap statistic of one clustering
#'
#' How much tighter a clustering is than the same clusters in uniform data. A positive gap alone is
#' no evidence of clusters, since data seldom fills its box: compare it with `gap_one_cluster`. It
#' also rises with every split, so use [choose_k()] for the number of clusters.
#'
#' @inheritParams inputs
#' @param distance_metric `"euclidean"`, `"manhattan"`, `"cosine"`, or a function of two matrices
#'   that returns the distances between their rows.
#' @param pca_sampling Align the box of the reference sets with the principal axes.
#' @param standardize_within_pca Take those axes from the z-scored data.
#' @param return_params Return the details, and not only the gap.
#' @param use_user_labels Give the reference rows the cells' labels. With `FALSE`, k-means clusters
#'   each reference set.
#' @param n_init,k The number of starts of that k-means, and its k: by default, that of `labels`.
#' @param object The settings, from `SundarTibshiraniGapStatistic()`.
#' @param labels The clustering. Cells labelled -1 or `NA` are left out. See [inputs].
#' @param B The number of reference sets.
#' @return `compute_gap_statistic()` returns the gap. With `return_params` it returns a list: `gap`;
#'   its standard error `sim_sks`; `gap_one_cluster`; the dispersions `Wk` and `sim_Wks`; `sd_k`;
#'   `n_cells`, `n_left_out`, `n_clusters` and `seed`.
#' @examples
#' statistic <- SundarTibshiraniGapStatistic(return_params = TRUE)
#' gap <- compute_gap_statistic(statistic, iris[1:4], iris$Species)
#' gap[c("gap", "sim_sks", "gap_one_cluster")]
#' @export
SundarTibshiraniGapStatistic <- function(distance_metric = "euclidean", pca_sampling = TRUE,
                                         standardize_within_pca = FALSE, return_params = FALSE,
                                         use_user_labels = TRUE, n_init = 12, random_state = NULL) {
  settings <- own_arguments()
  new_result(list(settings = settings), "GapStatistic")
}

#' @rdname SundarTibshiraniGapStatistic
#' @export
compute_gap_statistic <- function(object, ...) {
  UseMethod("compute_gap_statistic")
}

#' @rdname SundarTibshiraniGapStatistic
#' @export
compute_gap_statistic.GapStatistic <- function(object, X, labels, k = NULL, B = 50, ...) {
  settings <- seeded(object$settings)
  settings["distance_metric"] <- list(metric_parts(settings$distance_metric))
  cells <- read_cells(X, ...)
  call_core(
    "gap_statistic",
    settings = settings, X = cells$parts, labels = label_parts(labels, "labels", cells),
    k = k, B = B
  )
}

#' @export
print.GapStatistic <- function(x, ...) {
  cat("Settings of the gap statistic, for compute_gap_statistic():\n")
  writeLines(paste(" ", format(names(x$settings)), vapply(x$settings, describe, "")))
  invisible(x)
}
