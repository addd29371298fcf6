#' Would this cell land in the same cluster next time?
#'
#' CAKE scores each cell from 0 to 1 over an ensemble of clusterings. A cell scores high when the
#' runs put it in matching clusters and its silhouette is high in all of them. The score ranks
#' cells, and is not the probability that a label is right: a mistake that every run makes is
#' perfectly stable. `cake_with_consensus()` adds the result of [consensus_labels()].
#'
#' @inheritParams sil_samples
#' @param labels_list Two or more runs, as from [ensemble()] or [kmeans_ensemble()]. See [inputs].
#' @param centers_list With `approximation = TRUE`, each run's centres, as for [sil_samples()].
#' @param method,cake_method How the two stabilities are joined: `"product"` or `"harmonic_mean"`.
#' @param consensus_method The `method` of [consensus_labels()].
#' @param geom_norm With g the mean silhouette less its standard deviation, geometric stability is
#'   g (`"clip"`) or (g + 1) / 2 (`"affine"`), held between 0 and 1. `"clip"` ties all doubtful
#'   cells at 0.
#' @return A list of class `CAKE`: `cake_scores`, `assignment_stability`, `geometric_stability` and
#'   `summary`, the table of these and the silhouettes that [as.data.frame()] gives. With a
#'   consensus, also `consensus`, `consensus_strength` and `reference_index`. A cell that fewer than
#'   two runs saw scores `NA`. A container comes back with the table's columns added, and the score
#'   as `<key>_score`.
#' @references Semoglou and Pavlopoulos (2026). CAKE: Confidence in Assignments via K-partition
#'   Ensembles. *Machine Learning with Applications* 24, 100915.
#' @examples
#' runs <- kmeans_ensemble(iris[1:4], n_clusters = 3, n_runs = 10)
#' cake(iris[1:4], runs)
#'
#' both <- cake_with_consensus(iris[1:4], runs)
#' tapply(both$cake_scores, both$consensus, median)
#' @export
cake <- function(X, labels_list, method = "product", approximation = FALSE, centers_list = NULL,
                 geom_norm = "clip", ..., device = "auto", key = "cake") {
  settings <- own_arguments(except = c("labels_list", "centers_list"))
  score_runs("cake", read_cells(X, ...), labels_list, centers_list, settings, key)
}

#' @rdname cake
#' @export
cake_with_consensus <- function(X, labels_list, cake_method = "product",
                                consensus_method = "medoid", approximation = FALSE,
                                centers_list = NULL, geom_norm = "clip", ..., device = "auto",
                                key = "cake") {
  settings <- own_arguments(except = c("labels_list", "centers_list"))
  score_runs("cake_with_consensus", read_cells(X, ...), labels_list, centers_list, settings, key)
}

score_runs <- function(name, cells, labels_list, centers_list, settings, key) {
  reply <- call_on_runs(name, cells, labels_list, centers_list, settings, key)
  fields <- c(
    cake_scores = "cake", assignment_stability = "assignment_stability",
    geometric_stability = "geometric_stability", consensus = "consensus_label",
    consensus_strength = "consensus_strength"
  )
  columns <- reply$summary
  names(columns)[names(columns) == "cake"] <- "score"
  deliver(new_run_result(reply, fields, settings, "CAKE"), cells, key, columns)
}

call_on_runs <- function(name, cells, labels_list, centers_list, settings, key) {
  check_string(key, "key")
  runs <- read_runs(labels_list, "labels_list", cells)
  centers <- if (!is.null(centers_list)) unname(lapply(centers_list, center_parts, cells))
  reply <- call_core(
    name, settings,
    X = cells$parts, labels_list = runs$parts, centers_list = centers
  )
  c(reply, list(ids = runs$ids))
}

new_run_result <- function(reply, fields, settings, class) {
  fields <- fields[fields %in% names(reply$summary)]
  result <- lapply(fields, function(column) name_cells(reply$summary[[column]], reply$ids))
  result$reference_index <- reply$reference_index
  result$summary <- per_cell(reply$summary, reply$ids)
  new_result(c(result, list(settings = settings)), class)
}

#' Silhouettes of one run or of many
#'
#' How much nearer each cell is to its own cluster than to the next, from -1 to 1. Distances are
#' Euclidean and favour round clusters, so a long or curved population scores low.
#'
#' @inheritParams inputs
#' @param labels A clustering with at least two clusters. See [inputs].
#' @param labels_list Runs, as from [ensemble()]. See [inputs].
#' @param approximation `FALSE` is exact, and its time grows with the square of the cells.
#'   `"sample"` estimates that value in linear time, to a mean error of 0.01. `TRUE` measures to the
#'   clusters' centres, which is fastest but gives other, higher values.
#' @param centers,centers_list With `approximation = TRUE`, a matrix of centres, or one for each
#'   run. Rows are matched to clusters by name, else by number, else in order. By default they are
#'   the clusters' means.
#' @return `sil_samples()` returns a number per cell: 0 for noise and for a cell alone in its
#'   cluster, and `NA` for one with no label. `sil_samples_stats()` returns a data frame of
#'   `mean_silhouette` and `std_silhouette` over the runs. A container comes back with
#'   `<key>_silhouette`, or with those two columns.
#' @examples
#' tapply(sil_samples(iris[1:4], iris$Species), iris$Species, mean)
#' head(sil_samples_stats(iris[1:4], kmeans_ensemble(iris[1:4], 3, n_runs = 5)))
#' @export
sil_samples <- function(X, labels, approximation = FALSE, centers = NULL, ..., device = "auto",
                        key = "sil") {
  check_string(key, "key")
  settings <- own_arguments(except = c("labels", "centers"))
  cells <- read_cells(X, ...)
  values <- call_core(
    "sil_samples", settings,
    X = cells$parts, labels = label_parts(labels, "labels", cells),
    centers = center_parts(centers, cells)
  )
  deliver(name_cells(values, cells$ids), cells, key, list(silhouette = values), settings)
}

#' @rdname sil_samples
#' @export
sil_samples_stats <- function(X, labels_list, approximation = FALSE, centers_list = NULL, ...,
                              device = "auto", key = "sil") {
  settings <- own_arguments(except = c("labels_list", "centers_list"))
  cells <- read_cells(X, ...)
  reply <- call_on_runs("sil_samples_stats", cells, labels_list, centers_list, settings, key)
  deliver(per_cell(reply$summary, reply$ids), cells, key, reply$summary, settings)
}

center_parts <- function(centers, cells) {
  if (is.null(centers)) {
    return(NULL)
  }
  if (length(dim(centers)) != 2) {
    fail("Centres must be a matrix with a row per cluster, not ", describe(centers), ".")
  }
  if (is.null(colnames(centers)) && ncol(centers) == cells$n_markers) {
    colnames(centers) <- cells$markers
  }
  centers <- read_cells(centers, like = cells["markers"])
  list(values = centers$parts, clusters = as.list(centers$ids$names %||% seq_len(centers$n)))
}

#' Where runs agree
#'
#' The clusters of each two runs are matched one to one, for the greatest overlap.
#' `pairwise_stability()` gives the share of pairs of runs that put a cell in matching clusters.
#' `consensus_labels()` gives each cell's most frequent label, once all runs are aligned to a
#' reference run. `align_labels()` renames the clusters of one run after those of another.
#'
#' Noise (-1) agrees with nothing. `NA` means that a run did not see the cell, and does not count.
#'
#' @param labels_list,labels_runs Two or more runs, as from [ensemble()]. See [inputs].
#' @param method The reference is the run that agrees most with the others (`"medoid"`), or that
#'   gives the strongest consensus (`"best_ref"`).
#' @param target,source Two clusterings of the same cells.
#' @return `pairwise_stability()` returns a number from 0 to 1 per cell. `consensus_labels()`
#'   returns a list of class `Consensus`: the factor `consensus`, with -1 where no run had a vote;
#'   `consensus_strength`, that label's share of the runs; and the `reference_index` of the run.
#'   `align_labels()` returns `source` as a factor, with new labels for clusters left over.
#' @examples
#' runs <- list(c(1, 1, 2, 2, 2), c(2, 2, 1, 1, 1), c("a", "a", "a", "b", "b"))
#' pairwise_stability(runs)
#' as.data.frame(consensus_labels(runs))
#' align_labels(runs[[3]], runs[[2]])
#' @export
consensus_labels <- function(labels_list, method = "medoid") {
  runs <- read_runs(labels_list, "labels_list")
  reply <- call_core("consensus_labels", labels_list = runs$parts, method = method)
  fields <- c(consensus = "consensus_label", consensus_strength = "consensus_strength")
  new_run_result(c(reply, runs["ids"]), fields, list(method = method), "Consensus")
}

#' @rdname consensus_labels
#' @export
pairwise_stability <- function(labels_runs) {
  runs <- read_runs(labels_runs, "labels_runs")
  name_cells(call_core("pairwise_stability", labels_runs = runs$parts), runs$ids)
}

#' @rdname consensus_labels
#' @export
align_labels <- function(target, source) {
  cells <- cells_of_labels(target, "target")
  aligned <- call_core(
    "align_labels",
    target = label_parts(target, "target"), source = label_parts(source, "source", cells)
  )
  name_cells(aligned, cells$ids)
}

#' @export
as.data.frame.CAKE <- function(x, row.names = NULL, optional = FALSE, ...) {
  x$summary
}

#' @export
summary.CAKE <- function(object, ...) {
  is_score <- vapply(object$summary, is.double, TRUE)
  as.data.frame(t(vapply(object$summary[is_score], stats::quantile, numeric(5), na.rm = TRUE)))
}

#' @export
print.CAKE <- function(x, ...) {
  reference <- if (!is.null(x$reference_index)) paste(", labelled as in run", x$reference_index)
  cat(class(x)[1], " of ", count(nrow(x$summary)), " cells", reference, "\n\n", sep = "")
  print(round(summary(x), 2))
  invisible(x)
}

#' @export
as.data.frame.Consensus <- as.data.frame.CAKE

#' @export
summary.Consensus <- summary.CAKE

#' @export
print.Consensus <- print.CAKE
