#' Read manual gates from a FlowJo workspace
#'
#' Gives each event its population by the gates of a FlowJo 10 workspace, which are applied with the
#' workspace's own compensation and axes. A file is found by its name, or if it was renamed by its
#' keywords. The work is done by the Python library FlowKit, which reticulate fetches at first use.
#'
#' @inheritParams read_fcs
#' @param workspace The `.wsp` file.
#' @param populations The gates to use, by name, or after their parents' where names repeat:
#'   `"CD4/IFNg+"`. By default, those with no gate below them. An event in several goes to the
#'   smallest.
#' @return A data frame of `sample`, `event` and the factor `gate`, with a row for every event. The
#'   other events of a gated file are `"ungated"`. Those of a file without gates are `NA`. Give it
#'   whole as the `y` of [TOC()] or the labels of [audit()], and its rows are matched to the cells.
#' @seealso [run_cohort()], whose `gates` learns them and labels every file.
#' @examples
#' \dontrun{
#' gates <- read_gates("study.wsp", "cohort")
#' table(gates$sample, gates$gate)
#' model <- TOC(read_fcs("cohort"), y = gates)
#' }
#' @export
read_gates <- function(workspace, paths, populations = NULL, dataset = NULL, offsets = NULL) {
  workspace <- workspace_path(workspace, "workspace")
  call_core(
    "read_gates",
    workspace = workspace, paths = path_list(paths), populations = populations, dataset = dataset,
    offsets = offsets
  )
}

# FlowKit is large and holds pandas back, so it is asked for only when there is a workspace.
workspace_path <- function(path, name) {
  path <- one_path(path, name)
  if (!reticulate::py_available() || is_managed()) {
    require_libraries(FLOWJO_REQUIREMENTS)
  }
  path
}
