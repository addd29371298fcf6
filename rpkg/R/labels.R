# One label per cell, for Python. `cells` is from read_cells(), or cells_of_labels().
label_parts <- function(labels, name, cells = NULL) {
  if (is.null(labels)) {
    return(NULL)
  }
  labels <- by_event(from_metadata(labels, name, cells), name, cells$ids$events)
  labels <- in_order_of(as_column(labels, name), name, cells)
  if (is.numeric(labels) && !is.object(labels)) number_parts(labels) else factor_parts(labels)
}

number_parts <- function(values) {
  parts("numbers", values = if (is.matrix(values)) values else as_array(values))
}

factor_parts <- function(labels) {
  if (!is.factor(labels)) {
    labels <- enc2utf8(as.character(labels))
    # A radix sort gives Python's order in any locale.
    labels <- factor(labels, sort(unique(labels), method = "radix"))
  } else if (anyNA(levels(labels))) {
    labels <- factor(labels, exclude = NA)
  }
  parts("factor", codes = as_array(labels), levels = as.list(levels(labels)))
}

from_metadata <- function(labels, name, cells) {
  if (!is_string(labels)) {
    return(labels)
  }
  if (is.null(cells$container)) {
    if (isTRUE(cells$n > 1)) {
      fail(
        name, " must hold one label per cell, not ", describe(labels), ". Only a container's ",
        "columns can be given by name, so pass the column itself."
      )
    }
    return(labels)
  }
  metadata <- cell_metadata(cells$container)
  check_choice(labels, name, names(metadata))
  unname(metadata[[labels]])
}

# A table of sample, event and labels may have more events than are cells, and in any order.
by_event <- function(labels, name, events) {
  column <- setdiff(names(labels), EVENT_COLUMNS)
  if (is.null(events) || !is.data.frame(labels) || length(labels) != 3 || length(column) != 1) {
    return(labels)
  }
  samples <- unique(as.character(labels$sample))
  place <- function(table) match(table$sample, samples) + length(samples) * as.double(table$event)
  positions <- match(place(events), place(labels), incomparables = NA)
  if (anyNA(positions) || anyDuplicated(place(labels))) {
    fail(name, " must have one row for the sample and event of each cell.")
  }
  labels[[column]][positions]
}

as_column <- function(labels, name) {
  labels <- only_column(labels)
  if (inherits(labels, "Rle")) {
    labels <- S4Vectors::decode(labels)
  }
  if (inherits(labels, "AsIs")) {
    oldClass(labels) <- setdiff(oldClass(labels), "AsIs")
  }
  if (!is.atomic(labels) || length(dim(labels)) > 1) {
    fail(name, " must be a factor or vector with one label per cell, not ", describe(labels), ".")
  }
  labels
}

# The column of a table that has just one, under the table's row names.
only_column <- function(x) {
  if (length(dim(x)) != 2 || ncol(x) != 1) {
    return(x)
  }
  x <- as_base_frame(x)
  if (is.data.frame(x)) name_cells(x[[1]], frame_ids(x)) else x[, 1]
}

as_base_frame <- function(x) {
  if (inherits(x, "DataFrame")) as.data.frame(x, optional = TRUE) else x
}

frame_ids <- function(frame) {
  list(names = if (.row_names_info(frame) > 0) attr(frame, "row.names"))
}

# Labels matched to the cells by name. Repeated names, as from lookup[cluster], are ignored.
in_order_of <- function(labels, name, cells) {
  wanted <- cells$ids$names
  given <- names(labels)
  if (is.null(given) || length(wanted) != length(labels)) {
    return(labels)
  }
  if (identical(given, as.character(wanted)) || is.null(usable_names(given))) {
    return(labels)
  }
  positions <- match(wanted, given)
  if (anyNA(positions)) {
    fail(
      name, " has other names than the cells, so they cannot be matched. To match by position, ",
      "remove its names with unname()."
    )
  }
  labels[positions]
}

# For functions without X: the cells' names are those of the first label vector.
cells_of_labels <- function(labels, name) {
  list(ids = list(names = usable_names(names(as_column(labels, name)))))
}

# The runs of an ensemble for Python, and the cells' names: those of X, or else of the runs.
read_runs <- function(runs, name, cells = NULL) {
  runs <- as_run_list(runs, name, cells)
  if (is.matrix(runs)) {
    return(read_run_matrix(runs, name, cells))
  }
  if (is.data.frame(runs)) {
    ids <- frame_ids(runs)
    # Naming each run's labels is slow, so it is done only if they must be reordered.
    if (is.null(cells$ids$names) || identical(ids$names, cells$ids$names)) {
      cells$ids$names <- ids$names
    } else {
      runs <- lapply(runs, name_cells, ids)
    }
  } else if (is.null(cells$ids$names) && length(runs)) {
    cells$ids$names <- usable_names(names(runs[[1]]))
  }
  called <- sprintf("%s[[%d]]", name, seq_along(runs))
  runs <- unname(Map(label_parts, runs, called, list(cells)))
  list(parts = parts("runs", runs = runs), ids = cells$ids)
}

read_run_matrix <- function(runs, name, cells) {
  by_cell <- if (isTRUE(ncol(runs) != cells$n)) 1 else 2
  given <- dimnames(runs)[[by_cell]]
  places <- in_order_of(stats::setNames(seq_len(dim(runs)[by_cell]), given), name, cells)
  if (is.unsorted(places)) {
    runs <- if (by_cell == 1) runs[places, , drop = FALSE] else runs[, places, drop = FALSE]
  }
  cells$ids$names <- cells$ids$names %||% usable_names(given)
  labels <- label_parts(as.vector(runs), name)
  list(parts = parts("label_matrix", labels = labels, shape = dim(runs)), ids = cells$ids)
}

as_run_list <- function(runs, name, cells) {
  if (inherits(runs, "KMeansEnsemble")) {
    return(runs$labels_list)
  }
  if (!is.null(cells$container) && is.character(runs) && !is.matrix(runs)) {
    return(as.list(runs))
  }
  runs <- as_base_frame(runs)
  if (!is.list(runs) && !is.matrix(runs)) {
    fail(name, " must be a list, data frame or matrix of runs, not ", describe(runs), ".")
  }
  has_runs_as_rows <- is.data.frame(runs) && isTRUE(ncol(runs) == cells$n && nrow(runs) != cells$n)
  if (!has_runs_as_rows) {
    return(runs)
  }
  # A data frame's columns have names even where nobody gave any.
  if (any(names(runs) %in% cells$ids$names)) as.matrix(runs) else unname(as.matrix(runs))
}

# One label or several per cell: a vector, a list, or a 0/1 matrix with a column per label.
target_parts <- function(y, cells) {
  if (is.null(y)) {
    fail("y must give the cells' labels.")
  }
  y <- as_base_frame(from_metadata(y, "y", cells))
  if (length(dim(y)) == 2 && (ncol(y) > 1 || inherits(y, "sparseMatrix"))) {
    return(indicator_parts(y, cells))
  }
  y <- only_column(y)
  if (!is.list(y) && !inherits(y, "List")) {
    return(label_parts(y, "y", cells))
  }
  y <- in_order_of(as.list(y), "y", cells)
  # unlist() would turn a factor beside text into its codes.
  labels <- unlist(rapply(y, as.character, "factor", how = "replace"), FALSE, FALSE)
  ends <- cumsum(lengths(y, use.names = FALSE))
  parts("label_sets", labels = label_parts(labels %||% integer(), "y"), ends = number_parts(ends))
}

indicator_parts <- function(y, cells) {
  if (!inherits(y, "Matrix")) {
    y <- as.matrix(y)
    if (!is.numeric(y) && !is.logical(y)) {
      fail("y has a column per label, so it must be numeric or logical, not ", typeof(y), ".")
    }
  }
  rows <- in_order_of(stats::setNames(seq_len(nrow(y)), rownames(y)), "y", cells)
  if (is.unsorted(rows)) {
    y <- y[rows, , drop = FALSE]
  }
  names <- as.list(paste(colnames(y) %||% seq_len(ncol(y))))
  parts("indicator", matrix = sparse_parts(y), names = names)
}
