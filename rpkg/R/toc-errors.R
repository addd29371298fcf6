#' Each cluster's probability for new cells
#'
#' @inheritParams inputs
#' @param object A fitted model from [TOC()].
#' @param X Cells or FCS files, as `newdata` of [predict.TOC()].
#' @return A matrix of cells by clusters. A row sums to 1. Its greatest entry is at the cell's
#'   cluster, and is its confidence, unless that is below an equal share.
#' @examples
#' odd <- seq(1, 150, by = 2)
#' model <- TOC(iris[odd, 1:4], y = iris$Species[odd])
#' round(tail(predict_proba(model, iris[-odd, ])), 2)
#' @export
predict_proba <- function(object, ...) {
  UseMethod("predict_proba")
}

#' @rdname predict_proba
#' @export
predict_proba.TOC <- function(object, X, ...) {
  cells <- new_cells(object, X, ...)
  chances <- call_core("toc_predict_proba", model = fitted_parts(object), X = cells$parts)
  dimnames(chances) <- list(cells$ids$names, rownames(object$cluster_centers))
  chances
}

#' How wrong each cluster is expected to be in each sample
#'
#' It needs no true labels. For a model that was fitted with `y`, it assumes that the new samples
#' differ from the gated ones about as those differ from each other.
#'
#' @inheritParams predict_proba
#' @param X Cells or FCS files, as `newdata` of [predict.TOC()]. By default, the fitted cells.
#' @param samples Each cell's sample. By default, its file, a table's column `sample` or
#'   `sample_id`, or a container's `sample_id`. With none, the cells are one sample, `"all"`.
#' @return A data frame with a row per `sample` and `cluster`: its `n_cells` and their
#'   `expected_error`, the share that is expected to belong elsewhere.
#' @examples
#' odd <- seq(1, 150, by = 2)
#' model <- TOC(iris[odd, 1:4], y = iris$Species[odd])
#' model$validation
#' expected_error(model, iris[-odd, ])
#' @export
expected_error <- function(object, ...) {
  UseMethod("expected_error")
}

#' @rdname expected_error
#' @export
expected_error.TOC <- function(object, X = NULL, samples = NULL, ...) {
  if (is.null(X)) {
    check_no_dots(...)
    cells <- list(ids = check_fitted(object)$ids, samples = object$ids$events$sample)
  } else {
    cells <- new_cells(object, X, ...)
  }
  call_core(
    "toc_expected_error",
    model = fitted_parts(object), X = cells$parts,
    samples = label_parts(samples %||% known_samples(cells), "samples", cells)
  )
}

new_cells <- function(model, X, ...) {
  if (!is_paths(X)) {
    return(read_cells(X, ..., like = check_fitted(model)))
  }
  check_no_dots(...)
  list(parts = path_list(X))
}
