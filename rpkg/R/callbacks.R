SEED_NAMES <- c("random_state", "seed")
K_NAMES <- c("n_clusters", "k", "n_components")
# Where kmeans(), cluster::pam(), mclust::Mclust() and TOC() keep their labels.
LABEL_FIELDS <- c("cluster", "clustering", "classification", "labels")

# A clusterer for Python: a TOC, a BlusterParam, or a function of the cells.
clusterer_parts <- function(clusterer, name, cells = NULL, needs_k = FALSE) {
  if (is.null(clusterer)) {
    return(NULL)
  }
  if (inherits(clusterer, "TOC")) {
    return(toc_parts(seeded(clusterer$settings), cells = cells))
  }
  if (inherits(clusterer, "BlusterParam") && !needs_k) {
    param <- clusterer
    clusterer <- function(x) bluster::clusterRows(x, param)
  }
  if (!is.function(clusterer)) {
    fail(
      name, " must be a function of (x", if (needs_k) ", k", ") that returns labels, or a model ",
      "such as TOC(n_clusters = 10), not ", describe(clusterer), "."
    )
  }
  arguments <- names(formals(args(clusterer)))[-1]
  seed_name <- utils::head(intersect(SEED_NAMES, arguments), 1)
  k_name <- if (needs_k) name_of_k(setdiff(arguments, SEED_NAMES), name)
  run <- function(x, seed = NULL, n_clusters = NULL) {
    options <- c(as.list(seed), as.list(n_clusters))
    names(options) <- c(seed_name, k_name)
    # By name, so that a condition's call does not hold the whole matrix.
    found <- do.call("clusterer", c(alist(x), options), envir = environment())
    label_parts(labels_in(found), paste("The result of", name))
  }
  parameters <- c("X", if (length(seed_name)) "seed", if (needs_k) "n_clusters")
  parts("function", run = run, parameters = as.list(parameters))
}

name_of_k <- function(arguments, name) {
  if (!length(arguments)) {
    fail(name, " must take the number of clusters, as function(x, k) does.")
  }
  sub("^[.]{3}$", "", c(intersect(K_NAMES, arguments), arguments)[1])
}

labels_in <- function(result) {
  fields <- if (is.list(result)) Filter(Negate(is.null), unclass(result)[LABEL_FIELDS])
  labels <- if (length(fields)) fields[[1]] else result
  if (is.null(labels) || (is.list(labels) && !is.data.frame(labels))) {
    fail(
      "A clusterer must return one label per cell, or a list with them in 'cluster', not ",
      describe(result), "."
    )
  }
  labels
}

metric_parts <- function(metric) {
  if (!is.function(metric)) {
    return(metric)
  }
  run <- function(a, b) number_parts(as.double(metric(a, b)))
  parts("function", run = run, parameters = list("a", "b"))
}

# A handler that jumped over Python's frames would corrupt the interpreter. So no condition leaves
# a function that Python has called: each is kept, and signalled once Python has returned.
defer_conditions <- function(run, deferred) {
  force(run)
  defer <- function(condition) {
    # Keyed by message, to keep each once. A name cannot be empty, hence the prefix.
    deferred$conditions[[paste0(">", substr(conditionMessage(condition), 1, 1000))]] <- condition
    tryInvokeRestart(if (inherits(condition, "warning")) "muffleWarning" else "muffleMessage")
  }
  record_failure <- function(condition) {
    deferred$failure <- condition
    NULL
  }
  function(arguments) {
    tryCatch(
      withCallingHandlers(
        for_python(do.call(run, unlist(from_python(arguments), recursive = FALSE)), deferred),
        warning = defer, message = defer
      ),
      error = record_failure, interrupt = record_failure
    )
  }
}

signal_deferred <- function(deferred) {
  for (condition in deferred$conditions) {
    if (inherits(condition, "warning")) warning(condition) else message(condition)
  }
  if (inherits(deferred$failure, "interrupt")) {
    signalCondition(deferred$failure)
    invokeRestart("abort")
  }
  if (!is.null(deferred$failure)) {
    stop(deferred$failure)
  }
}

# An R function draws from R's generator, so the call's seed must govern that too.
with_seed <- function(seed, code) {
  if (!is.numeric(seed) || length(seed) != 1 || !is.finite(seed)) {
    return(code) # the core reports the bad seed
  }
  withr::with_seed(seed %% .Machine$integer.max, code)
}
