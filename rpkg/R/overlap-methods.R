#' The scores of labels and of pairs
#'
#' @param object,x A fitted model from [OverlapIndex()].
#' @param ... Not used.
#' @return `pair_table()`, and [as.data.frame()], give a row per pair: `label`, `competitor`, the
#'   `n_cells` judged, `n_overlapping` and `score`. `as.matrix()` gives the scores as labels by
#'   competitors, which is not symmetric, with `NA` for a pair that no cell could judge. `summary()`
#'   gives a row per label: `n_cells`, `n_prototypes`, `score` and `worst_competitor`.
#' @examples
#' model <- OverlapIndex(iris[1:4], iris$Species)
#' summary(model)
#' pair_table(model)
#' as.matrix(model)
#' @export
pair_table <- function(object, ...) {
  UseMethod("pair_table")
}

#' @export
pair_table.OverlapIndex <- function(object, ...) {
  check_fitted(object)$pairs
}

#' @export
as.data.frame.OverlapIndex <- function(x, row.names = NULL, optional = FALSE, ...) {
  pair_table(x)
}

#' @rdname pair_table
#' @export
as.matrix.OverlapIndex <- function(x, ...) {
  spread(pair_table(x), "score", NA_real_, "pair_table()")
}

#' @rdname pair_table
#' @export
summary.OverlapIndex <- function(object, ...) {
  check_fitted(object)$labels
}

#' @export
print.OverlapIndex <- function(x, ...) {
  if (is.null(x$state)) {
    cat("Overlap Index (", toString(x$settings$model_type), "), not yet fitted\n", sep = "")
  } else {
    cat(sprintf("Overlap Index %.3f, or %.3f weighted by size\n\n", x$index, x$weighted_index))
    print_table(summary(x))
  }
  invisible(x)
}

#' Put an Overlap Index to the test
#'
#' `score_fixed()` scores new cells, with the same labels, against the fitted prototypes.
#' `cross_fit_score()` gives the mean index of held-out cells over stratified folds.
#' `chance_level()` gives the mean index when the labels are dealt out at random.
#' `overlap_score()` gives the index, after a new fit if `X` and `y` are given: it is Python's
#' `score`, a name that Bioconductor has taken.
#'
#' @inheritParams OverlapIndex
#' @param object A model from [OverlapIndex()]. `score_fixed()` needs a fitted one, and neither it
#'   nor `cross_fit_score()` takes an online one.
#' @param n_splits,n_permutations The numbers of folds, and of deals.
#' @return `score_fixed()` returns a model with the new cells' scores and counts. The others return
#'   a number. That of `cross_fit_score()` and `chance_level()` has the single `scores` as an
#'   attribute.
#' @examples
#' odd <- seq(1, 150, by = 2)
#' model <- OverlapIndex(iris[odd, 1:4], iris$Species[odd], kmeans_k = 3)
#' overlap_score(model)
#' score_fixed(model, iris[-odd, 1:4], iris$Species[-odd])$index
#' cross_fit_score(model, iris[1:4], iris$Species)
#' chance_level(model, iris[1:4], iris$Species, n_permutations = 3)
#' @export
score_fixed <- function(object, ...) {
  UseMethod("score_fixed")
}

#' @rdname score_fixed
#' @export
score_fixed.OverlapIndex <- function(object, X, y, ...) {
  learn("score_fixed", check_fitted(object), X, y, ...)
}

#' @rdname score_fixed
#' @export
cross_fit_score <- function(object, ...) {
  UseMethod("cross_fit_score")
}

#' @rdname score_fixed
#' @export
cross_fit_score.OverlapIndex <- function(object, X, y, n_splits = 5, random_state = NULL, ...) {
  options <- list(n_splits = n_splits, random_state = seed_from(random_state))
  resample("cross_fit_score", "cross_fit_scores_", object, X, y, options, ...)
}

#' @rdname score_fixed
#' @export
chance_level <- function(object, ...) {
  UseMethod("chance_level")
}

#' @rdname score_fixed
#' @export
chance_level.OverlapIndex <- function(object, X, y, n_permutations = 10, ...) {
  options <- list(n_permutations = n_permutations)
  resample("chance_level", "chance_scores_", object, X, y, options, ...)
}

resample <- function(method, scores, model, X, y, options, ...) {
  cells <- read_cells(X, ..., keep_sparse = TRUE)
  model <- overlap_parts(list(settings = seeded(model$settings)))
  reply <- call_core(
    "overlap_resample", options,
    method = method, scores = scores, model = model, X = cells$parts, y = target_parts(y, cells)
  )
  structure(reply$mean, scores = reply$scores)
}

#' @rdname score_fixed
#' @export
overlap_score <- function(object, ...) {
  UseMethod("overlap_score")
}

#' @rdname score_fixed
#' @export
overlap_score.OverlapIndex <- function(object, X = NULL, y = NULL, ...) {
  (if (is.null(X) && is.null(y)) check_fitted(object) else fit(object, X, y, ...))$index
}

#' Each cell's closest prototype
#'
#' @inheritParams inputs
#' @param object A fitted model from [OverlapIndex()].
#' @param newdata Cells, whose markers are matched by name.
#' @return The prototypes' numbers, from 1. They are not labels, but index `prototype_labels`.
#' @examples
#' model <- OverlapIndex(iris[1:4], iris$Species)
#' table(model$prototype_labels[predict(model, iris)], iris$Species)
#' @export
predict.OverlapIndex <- function(object, newdata, ...) {
  cells <- read_cells(newdata, ..., like = check_fitted(object), keep_sparse = TRUE)
  prototypes <- call_core("overlap_predict", model = overlap_parts(object), X = cells$parts)
  name_cells(prototypes, cells$ids)
}

#' An Overlap Index as Python's flat state
#'
#' Within R, [saveRDS()] keeps a model as it is. These two exchange one with Python's
#' `OverlapIndex.from_state` and `to_state`. An online model goes on where it stopped.
#'
#' @param object A fitted model from [OverlapIndex()].
#' @param state A named list of arrays and scalars.
#' @param ... Not used.
#' @return The state, or the model.
#' @examples
#' state <- to_state(OverlapIndex(iris[1:4], iris$Species))
#' from_state(state)$index
#' @export
to_state <- function(object, ...) {
  UseMethod("to_state")
}

#' @export
to_state.OverlapIndex <- function(object, ...) {
  replace(check_fitted(object)$state, "markers", list(as.character(object$markers)))
}

#' @rdname to_state
#' @export
from_state <- function(state) {
  reply <- call_core("overlap_restore", state = state_parts(state %||% list()))
  markers <- reply$state$markers
  new_overlap(reply, list(settings = reply$settings, markers = if (length(markers)) markers))
}
