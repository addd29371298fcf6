PYTHON_VERSION <- "3.14"
RETICULATE_VERSION <- "1.41.0"
REQUIREMENTS <- c(
  "flowio>=1.4", "jinja2>=3.1", "joblib>=1.6", "matplotlib>=3.11", "narwhals>=2.31", "numba>=0.68",
  "numpy>=2.5", "openpyxl>=3.1", "pandas>=2.3", "scikit-learn>=1.10", "scipy>=1.18",
  "statsmodels>=0.15", "threadpoolctl>=3.8", "tqdm>=4.70"
)
CUDA_REQUIREMENTS <- "torch>=2.11"
FLOWJO_REQUIREMENTS <- "flowkit>=1.3"
LOAD_FIRST <- paste(
  "Restart R, and call library(clustertrust) before anything starts Python. With a network",
  "connection, reticulate then fetches all that it needs."
)

the <- new.env(parent = emptyenv())

# Once Python runs, a new requirement is fetched at once. That is left for the first call.
.onLoad <- function(libname, pkgname) {
  if (reticulate_version() >= RETICULATE_VERSION && !reticulate::py_available()) {
    reticulate::py_require(REQUIREMENTS, python_version = paste0(">=", PYTHON_VERSION))
  }
}

#' The Python that clustertrust runs
#'
#' Reports the interpreter, the versions of the libraries and the GPUs. It starts Python.
#'
#' The Python code comes with this package. Its dependencies are declared with
#' [reticulate::py_require()], so reticulate fetches them at first use. If you have chosen a Python
#' yourself, with `RETICULATE_PYTHON` or [reticulate::use_python()], that one is used and nothing
#' is installed in it. Load this package before anything starts Python, since reticulate cannot
#' change the version of one that runs.
#'
#' @param cuda Add torch, which a GPU needs, to those dependencies.
#'   `options(clustertrust.cuda = TRUE)`, set before the first call, does the same.
#' @return A list of `python`, the interpreter's path; the named `versions`; the number of
#'   `threads`, which `OMP_NUM_THREADS` can lower; and the names of the `gpus`.
#' @examples
#' clustertrust_info()
#' @export
clustertrust_info <- function(cuda = getOption("clustertrust.cuda", FALSE)) {
  if (check_flag(cuda, "cuda")) {
    require_libraries(CUDA_REQUIREMENTS)
  }
  found <- bridge()$describe_python(library_names(REQUIREMENTS))
  in_r <- c(R = format(getRversion()), reticulate = format(reticulate_version()))
  info <- list(
    python = interpreter(), versions = c(unlist(found$versions), in_r), threads = found$threads,
    gpus = as.character(found$gpus)
  )
  structure(info, class = "clustertrust_info")
}

#' @export
print.clustertrust_info <- function(x, ...) {
  gpus <- if (length(x$gpus)) toString(x$gpus) else "none"
  if (!"torch" %in% names(x$versions)) {
    gpus <- "none without torch. Pass cuda = TRUE, or install it in a Python of your own."
  }
  rows <- c(Interpreter = x$python, x$versions, Threads = x$threads, GPU = gpus)
  writeLines(paste(format(names(rows)), rows))
  invisible(x)
}

# The Python module that does the work. The first use starts Python.
bridge <- function() {
  if (is.null(the$bridge)) {
    the$bridge <- import_bridge(system.file("python", package = "clustertrust"))
  }
  the$bridge
}

import_bridge <- function(folder) {
  if (!file.exists(file.path(folder, "clustertrust", "__init__.py"))) {
    fail(
      "clustertrust was installed without its Python code, from a checkout that has no symbolic ",
      "links. Install it with remotes::install_git(url, subdir = \"rpkg\")."
    )
  }
  start_python()
  import <- function(module) {
    tryCatch(reticulate::import_from_path(module, folder), error = function(error) {
      fail_to_start(first_line(error), remedy_for_libraries())
    })
  }
  found <- import("clustertrust")$`__version__`
  if (found != getNamespaceVersion("clustertrust")) {
    fail_to_start(
      paste("it has already imported clustertrust", found),
      "Restart R, and use this package before the Python one."
    )
  }
  import("clustertrust.r")
}

start_python <- function() {
  if (reticulate_version() < RETICULATE_VERSION) {
    fail_to_start(
      paste("reticulate", reticulate_version(), "is too old to exchange data with NumPy 2"),
      "Run install.packages(\"reticulate\"), and restart R."
    )
  }
  if (isTRUE(getOption("clustertrust.cuda"))) {
    require_libraries(CUDA_REQUIREMENTS)
  }
  remedy <- paste0(
    "Restart R with RETICULATE_PYTHON set to a Python ", PYTHON_VERSION, " or later, or with it ",
    "unset and a network connection, so that reticulate can fetch one."
  )
  config <- tryCatch(reticulate::py_config(), error = function(error) {
    fail_to_start(first_line(error), remedy)
  })
  if (config$version < PYTHON_VERSION) {
    cause <- paste0("it is version ", config$version, ", and ", PYTHON_VERSION, " is needed")
    fail_to_start(cause, if (is_managed()) LOAD_FIRST else remedy)
  }
  require_libraries(REQUIREMENTS)
}

# Once Python runs, reticulate refuses a whole request that names a library it has been asked for
# before, and it always asks for NumPy itself.
require_libraries <- function(requirements) {
  if (reticulate::py_available()) {
    declared <- library_names(reticulate::py_require()$packages)
    requirements <- requirements[!library_names(requirements) %in% declared]
  }
  if (length(requirements)) {
    reticulate::py_require(requirements)
  }
}

library_names <- function(requirements) {
  sub("[^[:alnum:]._-].*", "", requirements)
}

# Whether reticulate set this Python up. It has no pip then, and must not be changed by hand.
is_managed <- function() {
  reticulate::py_available() && isTRUE(reticulate::py_config()$ephemeral)
}

fail_to_start <- function(cause, remedy) {
  fail("clustertrust cannot use the Python ", interpreter(), ": ", cause, ".\n", remedy)
}

remedy_for_libraries <- function() {
  if (is_managed()) {
    return(LOAD_FIRST)
  }
  commands <- c(
    if (!reticulate::py_module_available("pip")) "ensurepip",
    paste("pip install", paste(shQuote(REQUIREMENTS), collapse = " "))
  )
  paste0(
    "Install what it needs, and restart R:\n",
    paste0("  ", shQuote(interpreter()), " -m ", commands, "\n", collapse = ""),
    "Or choose no Python yourself, and reticulate will set one up."
  )
}

interpreter <- function() {
  if (reticulate::py_available()) {
    return(reticulate::py_config()$python)
  }
  Sys.getenv("RETICULATE_PYTHON", "that reticulate looks for")
}

reticulate_version <- function() {
  package_version(unname(getNamespaceVersion("reticulate")))
}

first_line <- function(error) {
  sub("[.]?(\n.*)?$", "", trimws(conditionMessage(error)))
}
