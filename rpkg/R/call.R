# Run a function of clustertrust.r, and signal its errors, warnings and output as R conditions.
call_core <- function(.name, ...) {
  # An R function that Python calls leaves its conditions here: see defer_conditions().
  deferred <- new.env(parent = emptyenv())
  arguments <- for_python(flatten_options(list(...)), deferred)
  reply <- from_python(bridge()$call(.name, arguments, is_watched(), show_notice))
  if (nzchar(reply$printed)) {
    message(reply$printed, appendLF = FALSE)
  }
  for (parts in reply$warnings) {
    warning(new_warning(parts))
  }
  signal_deferred(deferred)
  if (isTRUE(reply$lacks_library)) {
    fail_to_start(spell_message(reply$error), remedy_for_libraries())
  }
  if (!is.null(reply$error)) {
    stop(new_error(reply$error))
  }
  reply$value
}

# An unnamed argument is a list of further arguments, which is spliced in.
flatten_options <- function(arguments) {
  is_named <- nzchar(names(arguments) %||% character(length(arguments)))
  c(arguments[is_named], unlist(unname(arguments[!is_named]), recursive = FALSE))
}

is_watched <- function() {
  (interactive() || isatty(stderr())) && !isTRUE(getOption("knitr.in.progress"))
}

# An R object as plain pieces, from which incoming.py builds the Python object of that `.kind`.
parts <- function(.kind, ...) {
  structure(list(.kind = .kind, ...), class = "clustertrust_parts")
}

# Options and parts(), in the forms that reticulate converts without loss.
for_python <- function(x, deferred, name = "An option") {
  if (inherits(x, "clustertrust_parts")) {
    return(parts_for_python(x, deferred))
  }
  if (is.null(x) || inherits(x, "clustertrust_verbatim")) {
    return(x[[1]])
  }
  if (is.list(x) && !is.object(x)) {
    called <- names(x) %||% rep(name, length(x))
    x[] <- Map(function(part, name) for_python(part, deferred, name), x, called)
    return(x)
  }
  if (!is.atomic(x)) {
    fail(name, " cannot be ", describe(x), ".")
  }
  if (is.raw(x)) {
    return(as_array(x))
  }
  x <- if (is.object(x)) as.character(x) else as.vector(x)
  # reticulate would turn NA into TRUE, a number or "NA".
  values <- replace(as.list(x), is.na(x), NaN)
  if (length(x) == 1) values[[1]] else values
}

parts_for_python <- function(x, deferred) {
  x <- unclass(x)
  switch(x$.kind,
    `function` = replace(x, "run", list(defer_conditions(x$run, deferred))),
    factor = ,
    numbers = x,
    for_python(x, deferred)
  )
}

# Marks data that for_python() must pass on as it is, such as a large matrix.
verbatim <- function(x) {
  structure(list(x), class = "clustertrust_verbatim")
}

# reticulate makes a NumPy array of an array, but a list of a vector.
as_array <- function(x) {
  attributes(x) <- list(dim = length(x))
  x
}

from_python <- function(x) {
  if (!is.list(x)) {
    return(from_array(x))
  }
  x <- lapply(x, from_python)
  switch(x[[".kind"]] %||% "list",
    list = x,
    text = replace(as.character(x$values), x$is_missing, NA),
    code = as.name(x$text),
    factor = structure(x$codes, levels = as.character(x$levels), class = "factor"),
    matrix = structure(x$values, dimnames = list(NULL, x$markers)),
    table = list2DF(stats::setNames(x$columns, x$names))
  )
}

from_array <- function(x) {
  if (length(attr(x, "dim")) == 1) {
    dim(x) <- NULL
  }
  if (is.double(x) && anyNA(x)) {
    x[is.na(x)] <- NA
  }
  x
}

# A data frame for Python. Its factors are converted as labels are.
table_parts <- function(table) {
  if (is.null(table)) {
    return(NULL)
  }
  columns <- lapply(unname(table), function(column) {
    if (is.factor(column)) {
      factor_parts(column)
    } else if (is.character(column)) {
      as.list(column)
    } else {
      number_parts(column)
    }
  })
  parts("table", columns = columns, names = as.list(names(table)))
}
