test_that("errors are plain conditions in R's terms", {
  error <- expect_refusal(TOC(blobs, standardize = "yes"), "must be TRUE or FALSE, not 'yes'.")
  expect_s3_class(error, c("clustertrust_error", "error", "condition"), exact = TRUE)
  expect_refusal(TOC(blobs, standardize = NA), "must be TRUE or FALSE, not NA.")
  expect_refusal(TOC(blobs, n_neighbors = NA_integer_), "not NA.")
  expect_refusal(TOC(blobs, n_neighbors = NULL), "not NULL.")
  expect_refusal(TOC(blobs, n_neighbors = c(5, 10)), "not c(5, 10).")
  expect_refusal(TOC(blobs, n_neighbors = mean), "n_neighbors cannot be")
  expect_refusal(TOC(blobs, codes), "not c(1, 1, 1, 1, 1, ...).")
  expect_error(load_model("absent.ct"), "^No such file", class = "clustertrust_error")
  expect_refusal(TOC(blobs, TRUE), "not TRUE.")
  expect_refusal(TOC(blobs, 2.5), "not 2.5.")
  expect_refusal(TOC(blobs, assignment = "nearest"), "one of 'local', 'centroid'")
  expect_refusal(TOC(blobs, n_neighbours = 5), "Unknown arguments: 'n_neighbours'")
  expect_refusal(choose_k(blobs, 5), "such as 1:30")
  expect_refusal(cake(blobs, list(codes, codes[-1])), "labels_list[[2]] has 179 entries")
})

test_that("the user's own words are left as they are", {
  expect_refusal(read_fcs("True/k=1/None.fcs"), "True/k=1/None.fcs")
  expect_refusal(TOC(blobs, assignment = "True"), "not 'True'.")
  for (words in c("in row 3", "a dict", "x None, y", "runs[0]", "will take about")) {
    X <- `colnames<-`(cbind(blobs, seq(0, 1e4, length.out = 180)), c(colnames(blobs), words))
    expect_warning(fit_blobs(X), words, fixed = TRUE)
    expect_refusal(TOC(blobs, assignment = words), words)
  }
})

test_that("a condition carries the options, values and positions that it names", {
  of_kind <- function(condition, kind) Filter(function(part) part$kind == kind, condition$parts)
  error <- expect_refusal(TOC(blobs, n_neighbors = 1e6), "not 1000000.")
  expect_identical(of_kind(error, "option")[[1]]$name, "n_neighbors")
  expect_identical(of_kind(error, "value")[[1]]$value, 1000000L)
  error <- expect_refusal(TOC(replace(unname(blobs), 187, NA)), "row 7, column 2")
  expect_identical(vapply(of_kind(error, "position"), `[[`, 1L, "index"), c(7L, 2L))
  note <- expect_warning(ensemble(function(x) codes, blobs, 2), "subsample = 0.8")
  expect_identical(of_kind(note, "option")[[1]][-1], list(name = "subsample", value = 0.8))
  expect_refusal(TOC(blobs, n_neighbors = list(a = 1, b = NULL)), "not list(a = 1, b = NULL).")
})

test_that("a notice of long work is shown at once, and is no warning", {
  bridge()
  silhouettes <- reticulate::import("clustertrust.metrics.cake.silhouettes")
  limit <- silhouettes$LONG_SECONDS
  withr::defer(silhouettes$LONG_SECONDS <- limit)
  silhouettes$LONG_SECONDS <- 0
  expect_no_warning(shown <- capture.output(invisible(sil_samples(blobs, codes)), type = "message"))
  expect_match(shown, "will take about .* approximation = 'sample' estimates")
})

test_that("a warning arrives with every call, and the result with it", {
  timed <- cbind(unname(blobs), seq(0, 1e4, length.out = 180))
  for (call in 1:2) {
    expect_warning(
      model <- fit_blobs(timed), "column 5 holds.*standardize = TRUE",
      class = "clustertrust_warning"
    )
    expect_s3_class(model, "TOC")
  }
  expect_silent(fit_blobs())
})

test_that("progress shows only to someone who is watching", {
  slow <- function(x) {
    Sys.sleep(0.4)
    sample(2, nrow(x), replace = TRUE)
  }
  expect_silent(ensemble(slow, blobs, 6))
  local_mocked_bindings(is_watched = function() TRUE)
  expect_match(reticulate::py_capture_output(ensemble(slow, blobs, 6), "stderr"), "Clustering")
})

test_that("an old reticulate, or a missing core, gets the cause and the remedy", {
  expect_refusal(import_bridge(withr::local_tempdir()), "remotes::install_git")
  local_mocked_bindings(reticulate_version = function() package_version("1.28"))
  error <- expect_refusal(start_python(), "reticulate 1.28 is too old")
  expect_match(error$message, interpreter(), fixed = TRUE)
  expect_match(error$message, "install.packages")
})

# reticulate's list of requirements, as when its own Python has started with NumPy alone.
local_requirements <- function(env = parent.frame()) {
  bridge()
  state <- new.env()
  py_require <- function(packages) {
    if (missing(packages)) {
      return(list(packages = c("numpy", state$asked)))
    }
    state$asked <- c(state$asked, packages)
  }
  testthat::local_mocked_bindings(py_require = py_require, .package = "reticulate", .env = env)
  state
}

test_that("a Python that has started is asked, at first use, only for libraries that are new", {
  state <- local_requirements()
  .onLoad()
  expect_null(state$asked)
  start_python()
  start_python()
  expect_identical(state$asked, grep("^numpy", REQUIREMENTS, value = TRUE, invert = TRUE))
})

test_that("no remedy counts on a pip that is not there", {
  bridge()
  local_mocked_bindings(py_module_available = function(module) FALSE, .package = "reticulate")
  expect_match(remedy_for_libraries(), "-m ensurepip.*-m pip install")
  config <- utils::modifyList(reticulate::py_config(), list(ephemeral = TRUE))
  config$version <- numeric_version("3.12")
  local_mocked_bindings(py_config = function() config, .package = "reticulate")
  expect_no_match(remedy_for_libraries(), "pip")
  expect_error(start_python(), "version 3.12.*library\\(clustertrust\\) before anything")
})

test_that("one option or argument asks for CUDA's dependencies", {
  state <- local_requirements()
  info <- clustertrust_info()
  expect_null(state$asked)
  expect_identical(info$versions[["clustertrust"]], format(utils::packageVersion("clustertrust")))
  expect_output(print(info), info$python, fixed = TRUE)
  clustertrust_info(cuda = TRUE)
  expect_match(state$asked, "^torch")
  state$asked <- NULL
  withr::with_options(list(clustertrust.cuda = TRUE), start_python())
  expect_contains(state$asked, CUDA_REQUIREMENTS)
})
