ORIGIN_ATTRIBUTES <- c("recipe", "fingerprint", "sources", "cleanup")

#' Read FCS files into a table that is ready to cluster
#'
#' Each file gets its stored scaling, its own spillover compensation, the clean-up, and then
#' arcsinh. All files are checked before the first is read.
#'
#' @param paths FCS files, or folders whose `.fcs` and `.lmd` files are meant.
#' @param markers The markers to cluster, by stain or detector name, in any case. By default, those
#'   that all files share. Time, scatter, DNA, viability and other channels that hold no antigen are
#'   left out, and the message and the recipe say why.
#' @param panel A data frame, or a CSV or Excel file, with a row per channel and the columns
#'   `channel` (or CATALYST's `fcs_colname`), `marker` (`antigen`) and optionally `class`
#'   (`marker_class`) and `synonyms`. Channels of one marker are joined across files. The class is
#'   `"type"` for a marker to cluster, `"state"` for one to read and summarise only, `"none"`, or a
#'   role such as `"viability"`.
#' @param transform `"auto"`, the default, applies arcsinh unless a file's keywords and values show
#'   that it was transformed before it was saved. `"arcsinh"` and `"none"` overrule it.
#' @param cofactor Values become `asinh(value / cofactor)`. One number, or numbers named by marker.
#'   The default is 5 for mass cytometry. For flow cytometry it is estimated for each marker from
#'   these files, so read files that are to be compared in one call, or by one `recipe`.
#' @param compensate `TRUE`, the default, undoes the spillover that each file records, unless that
#'   has been done. Files that would stay uncompensated beside compensated ones are an error.
#'   `"available"` applies every matrix that there is, with neither check. A spillover matrix with
#'   channel names on its columns, or its data frame or file, takes the place of the files' own.
#' @param clean `TRUE`, the default, leaves out the debris, doublets, dead cells and beads that
#'   [flag_events()] finds. A list switches single steps off or gives their thresholds, in the
#'   files' linear units, as in `list(debris = 30000, doublet = FALSE)`. The other steps are `dead`
#'   and `bead`. [plot_cleanup()] draws the gates.
#' @param raw Give every event and channel as stored.
#' @param recipe A model's `recipe`, to read new files as its own were read. It takes the place of
#'   the defaults above.
#' @param dataset Which data set to read from files that hold several. The default is the first. In
#'   an LMD file, the second has the same events at full resolution.
#' @param offsets `"header"` or `"text"`: which to believe where a file's HEADER and TEXT disagree
#'   on where its events start, and both could be right.
#' @param verbose Whether to say what was done and left out.
#' @param metadata A data frame, or a CSV or Excel file, with a row per sample. If it has a column
#'   `batch`, the batches are aligned as by [align_batches()], with its columns `condition` and
#'   `control` if it has them. Where `recipe` has an alignment, new batches are aligned to the
#'   recipe's, and without a sheet all new files count as one batch.
#' @return A data frame of `sample`, `event` (from 1 in each file) and the markers. The first two
#'   follow the cells into every result. Its attribute `recipe` says how the values were prepared,
#'   and `report` is the message. A model keeps the recipe only if those two columns are still
#'   there and the values are unchanged, so choose its markers with `markers =`. The attribute
#'   `state_markers` names the columns that this package leaves out of its distances.
#' @seealso [write_fcs()], [run_cohort()]
#' @examples
#' folder <- tempfile()
#' truth <- simulate_fcs(folder, n_cells = 2000)
#' cells <- read_fcs(folder)
#' cells[1:3, 1:6]
#' @export
read_fcs <- function(paths, markers = NULL, transform = NULL, cofactor = NULL, compensate = NULL,
                     raw = FALSE, recipe = NULL, verbose = TRUE, panel = NULL, clean = NULL,
                     dataset = NULL, offsets = NULL, metadata = NULL) {
  check_flag(verbose, "verbose")
  reply <- call_core(
    "read_fcs",
    paths = path_list(paths), markers = markers, transform = transform,
    cofactor = by_name(cofactor), compensate = sheet_parts(compensate), raw = raw,
    recipe = recipe_parts(recipe), panel = sheet_parts(panel), clean = by_name(clean),
    dataset = dataset, offsets = offsets, metadata = sheet_parts(metadata)
  )
  if (verbose) {
    message(reply$report)
  }
  structure(
    event_table(reply),
    recipe = new_recipe(reply$recipe), fingerprint = reply$fingerprint, report = reply$report,
    sources = reply$sources, cleanup = reply$cleanup, state_markers = reply$state_markers,
    class = c("fcs_cells", "data.frame")
  )
}

#' Tell cells from debris, doublets, dead cells and beads
#'
#' The gates use scatter, pulse shape, DNA, viability and bead channels, whichever a file has. Where
#' the evidence is not clear, an event counts as a cell. The cells are those that [read_fcs()] gives
#' with the same options.
#'
#' @inheritParams read_fcs
#' @return A data frame of every event's `sample`, `event` and `kind`, a factor of `cell`, `debris`,
#'   `doublet`, `dead` and `bead`.
#' @seealso [plot_cleanup()]
#' @examples
#' folder <- tempfile()
#' simulate_fcs(folder, n_cells = 2000)
#' events <- flag_events(folder, clean = list(dead = 7))
#' table(events$sample, events$kind)
#' @export
flag_events <- function(paths, panel = NULL, compensate = NULL, clean = NULL, recipe = NULL,
                        dataset = NULL, offsets = NULL) {
  call_core(
    "flag_events",
    paths = path_list(paths), panel = sheet_parts(panel), compensate = sheet_parts(compensate),
    clean = by_name(clean), recipe = recipe_parts(recipe), dataset = dataset, offsets = offsets
  )
}

# A file may have a channel that is called "sample" or "event" too.
event_table <- function(reply) {
  table <- per_cell(reply$values, reply)
  stats::setNames(table, make.unique(names(table)))
}

#' @export
`[.fcs_cells` <- function(x, ...) {
  part <- NextMethod()
  if (is.data.frame(part)) {
    for (name in c(ORIGIN_ATTRIBUTES, "state_markers")) attr(part, name) <- attr(x, name)
  }
  part
}

# A table of nothing but state markers was picked out to be clustered.
state_markers <- function(X, markers) {
  is_state <- markers %in% attr(X, "state_markers")
  if (all(is_state)) character() else markers[is_state]
}

# Without the events, nothing can show that the recipe still describes the values.
origin_parts <- function(X, events) {
  attrs <- attributes(X)[intersect(ORIGIN_ATTRIBUTES, names(attributes(X)))]
  if (!is.null(events) && !is.null(attrs$recipe)) {
    attrs$recipe <- recipe_parts(attrs$recipe)
    list(events = event_parts(events), attrs = attrs)
  }
}

# As a column, the files' identity survives merge(), rbind() and the like.
with_file_ids <- function(results, origin) {
  file_ids <- origin$file_ids
  if (length(file_ids) && !is.null(results$sample)) {
    attr(results, "sources") <- origin$sources
    samples <- as.factor(results$sample)
    results$file_id <- factor(unname(unlist(file_ids)[levels(samples)]))[as.integer(samples)]
  }
  results
}

#' Write labelled copies of FCS files
#'
#' Each copy holds the original's events and keywords, and the new channels `cluster`, `state` (1
#' for `MERGE`, 2 for `ORBIT`, 3 for `ESCAPE`) and `confidence`. Clusters keep their numbers, and
#' names are numbered from 1 in the order of the levels. An event with no row gets -1, 0 and 0.
#' Results for cleaned cells also give a channel `flag`: 0 for a cell, 1 for debris, 2 for a
#' doublet, 3 for a dead cell and 4 for a bead.
#' Everything is checked before the first copy is written, and an input is never overwritten.
#'
#' @param paths The originals, as they were given to [read_fcs()].
#' @param table A data frame of `sample`, `event`, `cluster`, `state` and `confidence`, as from
#'   [predict.TOC()], or a model or an audit of those cells. Keep its column `file_id`, by which
#'   other files of the same names are refused.
#' @param folder Where the copies go, as `<sample>.fcs`, with `cluster_key.csv`, which says what
#'   their numbers stand for.
#' @param overwrite Whether to replace files of the same name in `folder`.
#' @param dataset,offsets As for [read_fcs()]. By default, the data set is the one that `table` was
#'   made from.
#' @return The paths of the copies, invisibly.
#' @examples
#' folder <- tempfile()
#' truth <- simulate_fcs(folder, n_cells = 2000)
#' model <- TOC(read_fcs(folder, verbose = FALSE), n_clusters = 8)
#' basename(write_fcs(folder, predict(model), tempfile()))
#' @export
write_fcs <- function(paths, table, folder, overwrite = FALSE, dataset = NULL, offsets = NULL) {
  if (is_container(table)) {
    fail("table cannot be a container, which does not record each cell's file and event.")
  }
  table <- as.data.frame(table)
  wanted <- c(EVENT_COLUMNS, "cluster", "state", "confidence")
  sources <- attr(table, "sources")
  table <- table[names(table) %in% wanted | startsWith(names(table), "file_id")]
  convert <- if (all(EVENT_COLUMNS %in% names(table))) event_parts else table_parts
  copies <- call_core(
    "write_fcs",
    paths = path_list(paths), table = convert(table), sources = sources,
    folder = one_path(folder, "folder"), overwrite = overwrite, dataset = dataset, offsets = offsets
  )
  invisible(as.character(copies))
}

event_parts <- function(table) {
  if (is.null(table)) {
    return(NULL)
  }
  if (!is.numeric(table$event) || !isTRUE(all(table$event == as.integer(table$event)))) {
    fail("The column event must hold whole numbers, from 1 in each sample.")
  }
  table$event <- as.integer(table$event)
  table$sample <- as.factor(table$sample)
  table_parts(table)
}

new_recipe <- function(recipe) {
  if (!is.null(recipe)) {
    recipe["cofactors"] <- list(unlist(recipe$cofactors))
  }
  recipe
}

recipe_parts <- function(recipe) {
  if (is.list(recipe) && "cofactors" %in% names(recipe)) {
    recipe$markers <- as.list(recipe$markers)
    recipe["cofactors"] <- list(as.list(recipe$cofactors))
  }
  recipe
}

# A table as text, with its row names as a column. Anything else is left for the core to judge.
sheet_parts <- function(sheet) {
  if (length(dim(sheet)) != 2) {
    return(if (is_string(sheet)) path.expand(sheet) else sheet)
  }
  sheet <- as.data.frame(sheet, optional = TRUE)
  headings <- names(sheet) %||% character(ncol(sheet))
  columns <- lapply(unname(as.list(sheet)), as.character)
  if (is.character(attr(sheet, "row.names"))) {
    columns <- c(list(rownames(sheet)), columns)
    headings <- c("", headings)
  }
  # read.csv() respells the channels of a spillover matrix in its headings, and not in its rows.
  respelt <- match(headings, make.names(unlist(columns[1])))
  headings[!is.na(respelt)] <- unlist(columns[1])[stats::na.omit(respelt)]
  columns <- lapply(columns, function(column) as.list(replace(column, is.na(column), "")))
  # The order of a factor's levels says which group is the reference.
  factors <- which(vapply(sheet, is.factor, TRUE))
  columns[factors + length(columns) - ncol(sheet)] <- lapply(sheet[factors], factor_parts)
  parts("table", columns = columns, names = as.list(headings))
}

# An option that is one value for all, or a named value for each.
by_name <- function(option) {
  if (is.null(names(option))) option else as.list(option)
}

path_list <- function(paths) {
  paths <- unlist(paths, use.names = FALSE)
  as.list(if (is.character(paths)) path.expand(paths) else paths)
}

one_path <- function(path, name) {
  path.expand(check_string(path, name))
}
