`%||%` <- function(x, y) { # nolint: object_name_linter. Base R has it only from 4.4.
  if (is.null(x)) y else x
}

check_flag <- function(value, name) {
  if (!isTRUE(value) && !isFALSE(value)) {
    fail(name, " must be TRUE or FALSE, not ", describe(value), ".")
  }
  value
}

check_string <- function(value, name) {
  if (!is_string(value)) {
    fail(name, " must be one string, not ", describe(value), ".")
  }
  value
}

check_choice <- function(value, name, choices) {
  if (!is_string(value) || !value %in% choices) {
    found <- if (length(choices)) paste("one of", name_list(choices)) else "left out, as X has none"
    fail(name, " must be ", found, ", not ", describe(value), ".")
  }
  value
}

check_no_dots <- function(...) {
  if (...length()) {
    given <- names(list(...)) %||% character(...length())
    fail("Unused arguments: ", name_list(replace(given, !nzchar(given), "(unnamed)")), ".")
  }
}

is_string <- function(x) {
  is.character(x) && length(x) == 1 && !is.na(x) && nzchar(x)
}

describe <- function(x) {
  if (is.null(x) || (is.atomic(x) && !is.object(x) && length(x) == 1)) {
    return(deparse(unname(x)))
  }
  paste("an object of class", name_list(class(x)[1]))
}

name_list <- function(names, most = 20) {
  rest <- if (length(names) > most) paste(" and", length(names) - most, "more")
  paste0(toString(sQuote(utils::head(names, most), FALSE)), rest)
}

count <- function(n) {
  formatC(n, format = "d", big.mark = ",")
}

# The calling function's arguments, by name.
own_arguments <- function(except = NULL) {
  frame <- parent.frame()
  wanted <- setdiff(names(formals(sys.function(sys.parent()))), c("X", "...", "key", except))
  sapply(wanted, get, envir = frame, simplify = FALSE)
}

seed_from <- function(random_state) {
  random_state %||% sample.int(.Machine$integer.max, 1)
}

seeded <- function(settings) {
  settings$random_state <- seed_from(settings$random_state)
  settings
}

new_result <- function(fields, class) {
  fields$version <- unname(getNamespaceVersion("clustertrust"))
  structure(fields, class = class)
}

# A table whose first column names its rows.
name_rows <- function(table) {
  if (!is.null(table)) {
    row.names(table) <- as.character(table[[1]])
  }
  table
}

print_table <- function(table, most = 60) {
  is_measure <- vapply(table, is.double, TRUE)
  table[is_measure] <- lapply(table[is_measure], round, 2)
  print(utils::head(table, most), row.names = FALSE)
  if (nrow(table) > most) {
    cat("... and", count(nrow(table) - most), "more rows\n")
  }
}
