MAX_VALUES_TO_DENSIFY <- 125e6 # the core's limit, for a matrix that R must load first
EVENT_COLUMNS <- c("sample", "event")
SAMPLE_COLUMNS <- c("sample", "sample_id")

#' Cells and labels
#'
#' What the functions of this package take as `X` and as labels.
#'
#' @section Cells:
#' A data frame, tibble, matrix or sparse matrix has a row per cell. Columns called `sample`,
#' `sample_id` or `event`, in any case, identify the cells, and are markers only if `markers` names
#' them. A SummarizedExperiment, SingleCellExperiment or Seurat object is transposed for you. These
#' arguments choose the data:
#'
#' * `markers`: the names of the columns, or of a container's features. By default all, or the
#'   `"type"` markers where the row data has CATALYST's `marker_class`. The state markers of a table
#'   from [read_fcs()] are clustered only if they are named here.
#' * `assay`: the name of an assay. By default `"exprs"`, `"logcounts"` or the only one, and for
#'   Seurat the default assay. Raw counts are used only when you name them.
#' * `layer`: the layer of a Seurat assay, by default `"data"`.
#' * `dimred`: the name of a reduced dimension. With none of these four arguments, a container
#'   that has a PCA and neither `"exprs"` nor `marker_class` is read through its PCA.
#'
#' @section Labels:
#' Labels are a factor or a vector of text or whole numbers, and come back as a factor. `NA` is
#' missing, and never a class. In a clustering, -1 is unassigned. Labels with unique names are
#' matched to named cells by name. With a container, the name of a column of its cell metadata
#' will do.
#'
#' Runs are a list or data frame of such vectors, a matrix, or for a container the names of
#' several columns. A matrix is read the way that fits `X`. Without `X`, its rows are runs.
#'
#' @section Containers:
#' A function that has the argument `key` returns a container with its results in new columns of
#' the cell metadata, named `<key>_cluster` and so on. They replace those of an earlier call with
#' that key. [stored_result()] gives the whole result, with its settings.
#'
#' @param X The cells: a data frame, a matrix or a container. See [inputs].
#' @param ... `markers`, `assay`, `layer` or `dimred`, to choose the data in `X`. See [inputs].
#' @param key For a container, the prefix of the new columns and the name of the stored result.
#' @param device `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`. `"auto"` takes a GPU when torch sees
#'   one and the job is large enough to gain. See [clustertrust_info()].
#' @param random_state The seed, a whole number. By default it is drawn from R's generator, so that
#'   [set.seed()] governs the result. Python gives the same numbers for the same seed.
#' @name inputs
NULL

# X, checked and ready for Python, with what is needed to name and return the results.
# `like` is a fitted model, whose markers are taken by name from where it took them.
# `columns` are the names or positions of those to keep.
read_cells <- function(X, ..., like = NULL, columns = NULL, keep_sparse = FALSE) {
  choice <- check_data_choice(...)
  if (is.character(columns)) {
    choice$markers <- columns
  }
  if (!is.null(like)) {
    choice <- choice_like(choice, like, is_container(X))
  }
  data <- if (is_container(X)) container_data(X, choice) else table_data(X, choice)
  by_marker <- if (data$is_transposed) 1 else 2
  data$values <- in_fitted_space(data, like)
  # A model's markers are taken by position from a matrix that has no names.
  found <- marker_names(data$values, by_marker)
  wanted <- if (is.null(like) || !is.null(found)) data$markers
  values <- select_markers(data$values, by_marker, wanted)
  if (is.numeric(columns)) {
    values <- take_markers(values, by_marker, columns)
  }
  if (!dim(values)[by_marker] && is.null(wanted)) {
    fail("X has no markers.")
  }
  markers <- marker_names(values, by_marker)
  is_named <- !is.null(markers) && (is.null(like) || !is.null(like$markers))
  # They go to the core, which summarises them and keeps them in a model's recipe.
  state <- if (is.null(wanted) && is.null(columns)) state_markers(X, markers) else character()
  list(
    parts = parts(
      "cells",
      values = value_parts(values), is_transposed = data$is_transposed,
      markers = if (is_named) verbatim(as.list(markers)),
      wanted = wanted_parts(wanted, found, is_fitted = !is.null(like$markers)),
      state = verbatim(as.list(state)), origin = origin_parts(X, data$events),
      keep_sparse = keep_sparse
    ),
    n = dim(values)[3 - by_marker], n_markers = dim(values)[by_marker] - length(state),
    markers = markers[!markers %in% state],
    source = data$source, samples = data$samples,
    ids = list(names = usable_names(data$names), events = data$events),
    container = if (is_container(X)) X
  )
}

check_data_choice <- function(...) {
  choice <- list(...)
  known <- c("markers", "assay", "layer", "dimred")
  given <- names(choice) %||% character(length(choice))
  if (!all(given %in% known)) {
    unknown <- setdiff(given, known)
    fail(
      "Unknown arguments: ", name_list(replace(unknown, !nzchar(unknown), "(unnamed)")),
      ". Spell each option in full. Those that choose the data are ", name_list(known), "."
    )
  }
  if (!is.null(choice$markers) && (!is.character(choice$markers) || !length(choice$markers))) {
    fail("markers must be one or more names, not ", describe(choice$markers), ".")
  }
  Filter(Negate(is.null), choice)
}

choice_like <- function(choice, model, is_container) {
  if (is_container && !any(c("assay", "layer", "dimred") %in% names(choice))) {
    choice$fitted_source <- model$source
  }
  choice$markers <- model$markers %||% choice$markers
  choice
}

table_data <- function(X, choice) {
  if (length(unused <- setdiff(names(choice), "markers"))) {
    fail(unused[1], " applies only to a SummarizedExperiment or a Seurat object.")
  }
  data <- list(is_transposed = FALSE, markers = choice$markers)
  if (is.data.frame(X) || inherits(X, "DataFrame")) {
    X <- as.data.frame(X, optional = TRUE)
    data$names <- frame_ids(X)$names
    data$events <- if (all(EVENT_COLUMNS %in% names(X))) list2DF(as.list(X)[EVENT_COLUMNS])
    return(c(data, split_off_ids(list2DF(as.list(X), nrow(X)), choice$markers)))
  }
  if (is.numeric(X) && length(dim(X)) < 2) {
    # A row that X[1, ] has dropped to a vector is named by marker.
    is_one_cell <- length(choice$markers) && all(choice$markers %in% names(X))
    X <- if (is_one_cell) t(X) else matrix(X, dimnames = list(names(X), NULL))
  }
  if (length(dim(X)) != 2) {
    fail(
      "X must be a data frame, a matrix, a SummarizedExperiment or a Seurat object, not ",
      describe(X), ".", if (is.character(X)) " Read FCS files with read_fcs() first."
    )
  }
  c(data, split_off_ids(X, choice$markers), list(names = rownames(X)))
}

# The samples, if a column gives them, and the table without the columns that identify its cells.
split_off_ids <- function(X, markers) {
  called <- tolower(replace(colnames(X), colnames(X) %in% markers, ""))
  is_id <- called %in% c(SAMPLE_COLUMNS, EVENT_COLUMNS)
  position <- stats::na.omit(match(SAMPLE_COLUMNS, called))
  list(
    samples = if (length(position)) unname(X[, position[1]]),
    values = if (any(is_id)) take_markers(X, 2, which(!is_id)) else X
  )
}

# Only these are copied or made dense. The core refuses any that are absent or repeated.
select_markers <- function(values, by_marker, markers) {
  found <- marker_names(values, by_marker)
  if (is.null(markers) || identical(markers, found)) {
    return(values)
  }
  take_markers(values, by_marker, order(match(found, markers), na.last = NA))
}

wanted_parts <- function(wanted, found, is_fitted) {
  if (!is.null(wanted)) {
    found <- found[found %in% wanted]
    verbatim(list(names = as.list(wanted), found = as.list(found), is_fitted = is_fitted))
  }
}

marker_names <- function(values, by_marker) {
  if (is.data.frame(values)) names(values) else dimnames(values)[[by_marker]]
}

take_markers <- function(values, by_marker, chosen) {
  if (!all(chosen %in% seq_len(dim(values)[by_marker]))) {
    fail("X has columns 1 to ", dim(values)[by_marker], ", and not ", toString(chosen), ".")
  }
  if (is.data.frame(values)) {
    return(list2DF(as.list(values)[chosen], nrow(values))) # `[` would rename repeated columns
  }
  if (by_marker == 1) values[chosen, , drop = FALSE] else values[, chosen, drop = FALSE]
}

value_parts <- function(values) {
  if (is.data.frame(values)) {
    return(verbatim(numeric_frame(values)))
  }
  if (inherits(values, "sparseMatrix")) sparse_parts(values) else verbatim(numeric_matrix(values))
}

sparse_parts <- function(x) {
  x <- Matrix::Matrix(x, sparse = TRUE)
  x <- Reduce(methods::as, c("generalMatrix", "CsparseMatrix", "dMatrix"), x)
  parts(
    "sparse",
    values = verbatim(as_array(x@x)), rows = verbatim(as_array(x@i)),
    starts = verbatim(as_array(x@p)), shape = dim(x)
  )
}

numeric_frame <- function(frame) {
  is_numeric <- vapply(frame, function(x) (is.numeric(x) || is.logical(x)) && NCOL(x) == 1, TRUE)
  if (!all(is_numeric)) {
    fail(
      "X has columns that are not numeric: ", name_list(names(frame)[!is_numeric]),
      ". Keep only the markers, or name them with markers =."
    )
  }
  # reticulate reads a data frame's doubles in place, whereas as.matrix() would copy them.
  list2DF(stats::setNames(lapply(frame, as.double), seq_along(frame)), nrow(frame))
}

numeric_matrix <- function(values) {
  if (!is.matrix(values) && prod(dim(values)) > MAX_VALUES_TO_DENSIFY) {
    fail(
      "X holds ", count(prod(dim(values))), " values that would have to be loaded, past the limit ",
      "of ", count(MAX_VALUES_TO_DENSIFY), ". Choose markers or a dimred, or load it yourself."
    )
  }
  values <- as.matrix(values)
  if (!is.numeric(values) && !is.logical(values)) {
    fail("X must hold numbers, but it is a ", typeof(values), " matrix. Keep only the markers.")
  }
  if (is.object(values) || !is.double(values)) {
    values <- array(as.double(values), dim(values))
  }
  values
}

usable_names <- function(names) {
  if (length(names) && !anyNA(names) && !anyDuplicated(names)) names
}

# A table with a row per cell, under the cells' names and events.
per_cell <- function(table, ids) {
  table <- list2DF(lapply(c(ids$events, table), unname))
  if (!is.null(ids$names)) {
    attr(table, "row.names") <- ids$names # nolint: object_name_linter. They are known to be unique.
  }
  table
}

name_cells <- function(values, ids) {
  if (!is.null(values) && !is.null(ids$names)) {
    names(values) <- ids$names
  }
  values
}
