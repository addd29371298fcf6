#' From FCS files to a model, tables, a report and labelled copies
#'
#' Fits on a sample drawn evenly across the files, and then labels every cell, one file at a time.
#' So the cohort need not fit in memory.
#'
#' @inheritParams read_fcs
#' @param folder Where to write `report.html`, `clusters.csv`, `samples.csv`, `counts.csv`,
#'   `medians.csv`, `findings.csv`, `merges.csv`, `flagged.csv`, `model.ct` and `labelled/*.fcs`.
#'   They appear together at the end, with the model's numbers.
#'   `model.ct` holds real cells and sample names: see [save_model()] for a form to share.
#' @param model An unfitted [TOC()] gives the settings and the seed. The default is `TOC()`. A
#'   fitted one, or the path of a saved one, is applied as it is, with its own recipe.
#' @param gates A FlowJo workspace that gates some of the files. The model learns its populations
#'   from those, and labels all files with them.
#' @param populations The gates to learn, as for [read_gates()].
#' @param sample_size The cells held in memory, to fit and audit. A smaller cohort is used whole.
#' @param copies Whether `folder` gets the labelled copies, which are as large as the files.
#' @param metadata A sample sheet, as a data frame or a path: a row per sample, with its `sample` or
#'   `file`, and columns such as `batch` and `condition`.
#' @param align Whether to align the batches of `metadata`, as [read_fcs()] does. The groups of
#'   `compare` are protected as conditions are. A fitted model aligns new batches if its own were
#'   aligned.
#' @param compare The column of `metadata` to test. The result is `report$comparison`, a section of
#'   the page, `compared_abundance.csv` and `compared_markers.csv`.
#' @param paired_by,adjust_for,reference As for [compare()].
#' @return A list of class `Cohort`: the fitted `model`; the `report`, as from [audit()]; its tables
#'   `clusters` and `samples`, which count all cells; and the `files` that were written.
#'   [as.data.frame()] gives `samples`, and [predict()] applies the model.
#' @examples
#' folder <- tempfile()
#' simulate_fcs(folder, n_cells = 2000)
#' cohort <- run_cohort(folder, model = TOC(n_clusters = 8), verbose = FALSE)
#' cohort
#' head(cohort$samples)
#' @export
run_cohort <- function(paths, folder = NULL, model = NULL, sample_size = 500000, markers = NULL,
                       transform = NULL, cofactor = NULL, compensate = NULL, copies = TRUE,
                       verbose = TRUE, panel = NULL, clean = NULL, dataset = NULL, offsets = NULL,
                       gates = NULL, populations = NULL,
                       metadata = NULL, compare = NULL, paired_by = NULL, adjust_for = NULL,
                       reference = NULL, align = TRUE) {
  model <- if (is_string(model)) load_model(model) else model %||% TOC()
  if (!inherits(model, "TOC")) {
    fail("model must be a TOC() or the path of a saved one, not ", describe(model), ".")
  }
  if (!is.null(gates)) {
    gates <- workspace_path(gates, "gates")
  }
  reply <- call_core(
    "run_cohort",
    metadata = sheet_parts(metadata), align = align,
    compare = compare, paired_by = paired_by, adjust_for = adjust_for, reference = reference,
    paths = path_list(paths), folder = if (!is.null(folder)) one_path(folder, "folder"),
    model = toc_parts(seeded(model$settings), model$state), sample_size = sample_size,
    markers = markers, transform = transform, cofactor = by_name(cofactor),
    compensate = sheet_parts(compensate), panel = sheet_parts(panel), copies = copies,
    verbose = verbose, gates = gates, populations = populations, clean = by_name(clean),
    dataset = dataset, offsets = offsets
  )
  report <- new_audit(reply$report, reply$ids)
  fields <- list(model = if (is.null(model$state)) new_toc(reply$model) else model, report = report)
  new_result(c(fields, report[c("clusters", "samples")], reply["files"]), "Cohort")
}

#' @export
print.Cohort <- function(x, ...) {
  print(x$report)
  invisible(x)
}

#' @export
summary.Cohort <- function(object, ...) {
  summary(object$report)
}

#' @export
as.data.frame.Cohort <- function(x, row.names = NULL, optional = FALSE, ...) {
  x$samples
}

#' @export
predict.Cohort <- function(object, ...) {
  predict(object$model, ...)
}
