#' Which populations bleed into each other?
#'
#' The Overlap Index scores each ordered pair of labels, each label and the whole from 0 to 1.
#' Higher is better separated. Each label gets prototypes from its own cells, and a cell overlaps
#' another label when one of that label's prototypes is closer than the second closest of its own.
#'
#' Random labels do not score 0, and more prototypes raise every score. Compare at equal settings
#' only, and see [chance_level()]. The index is N. M. Melton's.
#'
#' Without `X`, the model is left unfitted, for [fit()] or [partial_fit()].
#'
#' @inheritParams inputs
#' @param y A label per cell, or several: a list with a vector for each cell, or a 0/1 matrix, dense
#'   or sparse, with a column per label. The pair (a, b) is then judged on the cells that carry a
#'   but not b. Cells with no label are left out. Here -1 is a label like any other.
#' @param model_type How prototypes are found: `"MiniBatchKMeans"`, `"KMeans"` or `"BallCover"`, or
#'   online by ARTMAP, `"Fuzzy"` or `"Hypersphere"`. The last two need `X` between 0 and 1, and one
#'   label per cell.
#' @param kmeans_k Centres per label: one number, or numbers named by label.
#' @param kmeans_kwargs A named list of options for scikit-learn's k-means.
#' @param ballcover_k,ballcover_radius Balls per label and their radius, for all or by label. One
#'   may be `"auto"`.
#' @param ballcover_kwargs A named list of `metric`, `high_dim_threshold`, `cover_fraction`,
#'   `max_balls` and `random_state`.
#' @param rho ARTMAP's vigilance, from 0 to 1. Higher makes more and smaller prototypes.
#' @param r_hat Hypersphere's largest radius. `"auto"` is the greatest possible distance.
#' @param match_tracking `"MT+"`, `"MT-"`, `"MT0"`, `"MT1"` or `"MT~"`: how the vigilance changes
#'   when a cell meets a prototype of another label.
#' @param multilabel_pair_mode,top_m With `"top_m"`, a label of multi-label data meets only its
#'   `top_m` nearest, and not `"all"` others.
#' @param exclude_classes Labels to leave out of the two means. They still compete.
#' @param offline_chunk_size,offline_memory_budget_mb Limits on the blocks of cells that are scored
#'   at once. They change no result.
#' @return A model of class `OverlapIndex`, which is a plain list: `index` and `weighted_index`, the
#'   plain and the size-weighted mean of `singleton_index`, which is each label's score against its
#'   worst competitor; `cluster_cardinality`, the labels' sizes; `prototype_labels`;
#'   `under_prototyped_labels`, whose scores are lenient; `n_missing`, `seed` and `settings`. See
#'   [pair_table()] for the pairs.
#' @seealso [partial_fit()] for streams, and [score_fixed()] for held-out cells.
#' @examples
#' OverlapIndex(iris[1:4], iris$Species)
#'
#' tags <- lapply(as.character(iris$Species), function(x) c(x, if (x != "setosa") "large"))
#' round(as.matrix(OverlapIndex(iris[1:4], tags)), 2)
#' @export
OverlapIndex <- function(X, y = NULL, ..., model_type = "MiniBatchKMeans", kmeans_k = 8,
                         kmeans_kwargs = NULL, ballcover_k = "auto", ballcover_radius = 0.25,
                         ballcover_kwargs = NULL, rho = 0.9, r_hat = "auto", match_tracking = "MT+",
                         multilabel_pair_mode = "all", top_m = NULL, exclude_classes = NULL,
                         offline_chunk_size = 10000, offline_memory_budget_mb = 256,
                         random_state = NULL) {
  settings <- own_arguments(except = "y")
  model <- new_result(list(settings = settings), "OverlapIndex")
  if (missing(X)) unfitted(model, y, NULL, ...) else fit(model, X, y, ...)
}

#' Fit an Overlap Index, at once or from a stream
#'
#' `fit()` learns afresh. `partial_fit()` and its alias `add_batch()` add a batch to a `"Fuzzy"` or
#' `"Hypersphere"` model, and `add_sample()` adds one cell. The other kinds of model refit on the
#' batch alone. Old cells are never judged again, so shuffle a stream that is sorted by label.
#'
#' @inheritParams OverlapIndex
#' @param object A model from [OverlapIndex()]. It is not changed, so keep the result.
#' @param x One cell: a vector, or a table with one row.
#' @return The new model, whose `index` is `NA` until a second label has arrived.
#' @examples
#' scaled <- as.matrix(iris[1:4]) / 8
#' rows <- sample(150)
#' model <- OverlapIndex(model_type = "Fuzzy", rho = 0.95)
#' fit(model, scaled, iris$Species)$index
#'
#' model <- partial_fit(model, scaled[rows[1:100], ], iris$Species[rows[1:100]])
#' model <- add_batch(model, scaled[rows[101:149], ], iris$Species[rows[101:149]])
#' model <- add_sample(model, scaled[rows[150], ], iris$Species[rows[150]])
#' model$index
#' @export
partial_fit <- function(object, ...) {
  UseMethod("partial_fit")
}

#' @rdname partial_fit
#' @export
fit.OverlapIndex <- function(object, X, y, ...) {
  learn("fit", object["settings"], X, y, ...)
}

#' @rdname partial_fit
#' @export
partial_fit.OverlapIndex <- function(object, X, y, ...) {
  is_online <- isTRUE(object$settings$model_type %in% c("Fuzzy", "Hypersphere"))
  if (is_online) learn("partial_fit", object, X, y, ...) else fit(object, X, y, ...)
}

#' @rdname partial_fit
#' @export
add_batch <- function(object, ...) {
  UseMethod("add_batch")
}

#' @rdname partial_fit
#' @export
add_batch.OverlapIndex <- partial_fit.OverlapIndex

#' @rdname partial_fit
#' @export
add_sample <- function(object, ...) {
  UseMethod("add_sample")
}

#' @rdname partial_fit
#' @export
add_sample.OverlapIndex <- function(object, x, y, ...) {
  learn("add_sample", object, if (is.numeric(x) && is.null(dim(x))) t(x) else x, unname(y), ...)
}

learn <- function(method, model, X, y, ...) {
  is_new <- is.null(model$state)
  cells <- read_cells(X, ..., like = if (!is_new) model, keep_sparse = TRUE)
  if (is_new) {
    model <- c(list(settings = seeded(model$settings)), cells[c("markers", "source")])
  }
  reply <- call_core(
    "overlap_learn",
    method = method, model = overlap_parts(model), X = cells$parts, y = target_parts(y, cells)
  )
  new_overlap(reply, model)
}

overlap_parts <- function(model) {
  settings <- model$settings
  by_label <- c("kmeans_k", "ballcover_k", "ballcover_radius")
  settings[by_label] <- lapply(settings[by_label], by_name)
  if (!is.null(settings$exclude_classes)) {
    settings$exclude_classes <- unname(as.list(settings$exclude_classes))
  }
  list(settings = settings, state = state_parts(model$state))
}

state_parts <- function(state) {
  if (!is.list(state)) {
    return(state)
  }
  is_array <- vapply(state, function(x) is.numeric(x) && length(x) != 1, TRUE)
  state[is_array] <- lapply(state[is_array], function(x) verbatim(as.array(x)))
  state
}

new_overlap <- function(reply, model) {
  labels <- reply$labels <- name_rows(reply$labels)
  reply$singleton_index <- stats::setNames(labels$score, row.names(labels))
  reply$cluster_cardinality <- stats::setNames(labels$n_cells, row.names(labels))
  kept <- c("settings", "markers", "source")
  reply[kept] <- lapply(kept, function(name) model[[name]])
  new_result(reply, "OverlapIndex")
}
