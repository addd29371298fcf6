#' Label new cells
#'
#' Gives each cell a cluster, a state and a confidence from a fitted model. This is Python's
#' `annotate`, and its column `cluster` is Python's `predict`.
#'
#' @inheritParams inputs
#' @param object,x A fitted model from [TOC()]. That of a container is [stored_result()].
#' @param newdata Cells, whose markers are matched by name, or the paths of FCS files or their
#'   folder, which are read as the model's own were. By default, the fitted cells. A container
#'   is read where the fitted one was. Another assay, layer or reduced dimension is refused, and so
#'   is a PCA with other loadings. Cells that fit far worse than the fitted ones draw a warning.
#' @param row.names,optional Ignored.
#' @return A data frame of `cluster`, `state`, `confidence` and `runner_up`, to which cells from
#'   FCS files add `sample`, `event` and the `file_id` that [write_fcs()] checks. A container comes
#'   back with the first four added.
#' @examples
#' odd <- seq(1, 150, by = 2)
#' model <- TOC(iris[odd, 1:4], n_clusters = 3)
#' head(predict(model, iris[-odd, ]))
#' @export
predict.TOC <- function(object, newdata = NULL, ..., key = "toc") {
  check_string(key, "key")
  if (is.null(newdata) || is_paths(newdata)) {
    check_no_dots(...)
    return(if (is.null(newdata)) as.data.frame(object) else predict_files(object, newdata))
  }
  cells <- read_cells(newdata, ..., like = check_fitted(object))
  reply <- call_core("toc_annotate", model = fitted_parts(object), X = cells$parts)
  if (!is.null(cells$container)) {
    return(deliver(object, cells, key, reply$cells))
  }
  with_file_ids(per_cell(reply$cells, cells$ids), reply)
}

is_paths <- function(X) {
  is.character(X) && !is.matrix(X)
}

predict_files <- function(model, paths) {
  reply <- call_core("toc_annotate", model = fitted_parts(model), X = path_list(paths))
  with_file_ids(per_cell(reply$cells, reply$ids), reply)
}

#' @rdname predict.TOC
#' @export
as.data.frame.TOC <- function(x, row.names = NULL, optional = FALSE, ...) {
  columns <- unclass(check_cell_results(x))[c("labels", "states", "confidence", "runner_up")]
  names(columns) <- c("cluster", "state", "confidence", "runner_up")
  with_file_ids(per_cell(columns, x$ids), x)
}

#' Another number of clusters, without a new search
#'
#' @param x A fitted model from [TOC()]. That of a container is [stored_result()].
#' @param n_clusters A whole number, or `"auto"`.
#' @param ... Not used.
#' @return The model that [TOC()] would have given with `n_clusters`.
#' @examples
#' model <- TOC(iris[1:4], n_clusters = 3)
#' table(three = model$labels, two = cut(model, 2)$labels)
#' @export
cut.TOC <- function(x, n_clusters, ...) {
  check_no_dots(...)
  new_toc(call_core("toc_cut", model = fitted_parts(x), n_clusters = n_clusters), x$ids, x$source)
}

#' Describe each cluster
#'
#' @param object A fitted model from [TOC()], or for `cluster_table()` the container that holds one.
#' @param ... Not used.
#' @return A data frame of each cluster's size, share of each state, median confidence and
#'   lineage.
#' @examples
#' cluster_table(TOC(iris[1:4], n_clusters = 3))
#' @export
cluster_table <- function(object, ...) {
  UseMethod("cluster_table")
}

#' @rdname cluster_table
#' @export
cluster_table.TOC <- function(object, ...) {
  check_cell_results(object)$clusters
}

#' @export
cluster_table.default <- function(object, ...) {
  cluster_table(as_toc(object), ...)
}

as_toc <- function(object) {
  model <- if (is_container(object)) default_result(object, "toc", "TOC()") else object
  if (!inherits(model, "TOC")) {
    fail("object must be a model from TOC(), not ", describe(model), ".")
  }
  model
}

#' @rdname cluster_table
#' @export
summary.TOC <- function(object, ...) {
  cluster_table(object)
}

#' @export
print.TOC <- function(x, ...) {
  if (is.null(x$state)) {
    cat("TOC, not yet fitted, with n_clusters = ", toString(x$settings$n_clusters), "\n", sep = "")
    return(invisible(x))
  }
  if (is.null(x$labels)) {
    cat("TOC: ", count(x$n_features_in), " markers, ", x$n_clusters, " clusters, no cell results\n",
        sep = "")
    return(invisible(x))
  }
  states <- c(MERGE = x$n_merge, ORBIT = x$n_orbit, ESCAPE = x$n_escape)
  read_from <- unlist(x$source[c("assay", "layer", "dimred")])
  cat(
    "TOC: ", count(sum(states)), " cells, ", count(x$n_features_in), " markers",
    if (length(read_from)) paste0(" (", toString(read_from), ")"),
    ", ", x$n_clusters, " clusters\n",
    toString(sprintf("%s %s (%.1f%%)", names(states), count(states), 100 * states / sum(states))),
    "\n\n",
    sep = ""
  )
  print_table(cluster_table(x))
  invisible(x)
}

#' Save a model for R or Python
#'
#' The file is a zip of arrays and JSON that holds no code. It is written whole or not at all.
#' Within R, [saveRDS()] works as well.
#'
#' A cluster keeps its number wherever its model is applied: from 1 if R fitted the model, and from
#' 0 if Python or the command line did. Files of format 1 hold no numbers, and count from 1 in R.
#'
#' A model holds real cells and sample names: the marker values of its landmarks, which are all the
#' cells of a small set, and every fitted cell's name and result. So does what [saveRDS()] writes.
#'
#' @param object A fitted model from [TOC()], or the container that holds one.
#' @param path The file.
#' @param cell_results `FALSE` gives a file for sharing, with no cell names, sample names or results
#'   per cell. It keeps the landmarks' values and clusters, in no order that tells their samples.
#'   Such a model labels new cells, but cannot be cut anew.
#' @param ... Not used.
#' @return `save_model()` returns `path`, invisibly, and `load_model()` the model.
#' @examples
#' path <- tempfile(fileext = ".ct")
#' save_model(TOC(iris[1:4], n_clusters = 3), path)
#' load_model(path)
#' @export
save_model <- function(object, ...) {
  UseMethod("save_model")
}

#' @rdname save_model
#' @export
save_model.TOC <- function(object, path, ..., cell_results = TRUE) {
  check_no_dots(...)
  names <- if (!is.null(object$ids$names)) verbatim(as.character(object$ids$names))
  call_core(
    "toc_save",
    model = fitted_parts(object), path = one_path(path, "path"), names = names,
    events = event_parts(object$ids$events), cell_results = cell_results
  )
  invisible(path)
}

#' @export
save_model.default <- function(object, ...) {
  save_model(as_toc(object), ...)
}

#' @rdname save_model
#' @export
load_model <- function(path) {
  new_toc(call_core("toc_load", path = one_path(path, "path")))
}
