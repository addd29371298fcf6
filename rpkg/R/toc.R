#' A cluster, a state and a confidence for every cell
#'
#' Trust Orbit Computation (TOC) clusters the cells, and says which lie inside their cluster
#' (`MERGE`), on a border (`ORBIT`) or far from all (`ESCAPE`).
#'
#' The confidence estimates the chance that the cell belongs to the population that dominates its
#' cluster, as an analyst would gate it. It means the same in every cluster, at any number of
#' clusters and for new cells. [audit()] with `truth` tests it on your own gates.
#'
#' Without `X`, the model is left unfitted. It can then go to [fit()], or serve as the clusterer of
#' [ensemble()], [choose_k()], [audit()] and [run_cohort()].
#'
#' @inheritParams inputs
#' @param n_clusters At most 1,000. `"auto"` counts groups that lie well apart, and cuts finely
#'   where populations shade into each other, as in most tissues. With `y`, or labels as `init`, it
#'   means one cluster for each name.
#' @param y Names for any of the cells, such as manual gates, with `NA` for the rest. They are kept,
#'   and the model learns to give them to other cells. Where a sample is named nearly throughout,
#'   its other cells are taken to lie outside the gates, and form a cluster `"ungated"`, or `-1`
#'   beside numbers. An `n_clusters` above the count of names finds further clusters.
#' @param samples Each cell's sample. By default, a table's column `sample` or `sample_id`, or a
#'   container's `sample_id`. With `y`, whole samples are held out for `validation`.
#' @param init The first labels: `"graph"`, `"kmeans"`, or another method's labels to refine.
#' @param standardize Give each marker unit variance. It suits markers in different units, and
#'   harms principal components and most arcsinh data.
#' @param n_neighbors A neighbourhood. A distant clump of fewer cells is ESCAPE.
#' @param n_landmarks About how many cells the graph is built on. Rare and odd cells are favoured.
#' @param trust_target The trust at the median distance to a nearest neighbour.
#' @param merge_threshold The dominance of its own cluster that a `MERGE` cell needs.
#' @param phase1_steps,phase2_steps The steps that `MERGE` cells take, and then `ORBIT` cells.
#' @param pi,alpha_adaptive,alpha_fixed,max_step A `MERGE` cell steps
#'   `min(pi * trust * alpha_adaptive * distance, max_step)` toward each neighbour, and an `ORBIT`
#'   cell `pi * trust * alpha_fixed`.
#' @param assignment A moved cell takes the likeliest of its neighbours' clusters, each a Gaussian
#'   with its own shape (`"local"`), or the nearest centre (`"centroid"`).
#' @param n_refinement,refine_tol Further passes of moving and assigning, which end once a share
#'   of the labels below `refine_tol` changes.
#' @return A model of class `TOC`, or the container with the columns of [predict.TOC()] added and
#'   the model in [stored_result()]. The model is a plain list that [saveRDS()] can keep:
#'
#' * `labels`, `runner_up`: factors of each cell's cluster and next best one. Clusters are
#'   numbered from 1 by falling size, unless you named them.
#' * `states`, `confidence`: a factor, and numbers from 0 to 1.
#' * `validation`: with `y`, each name's `precision`, `recall` and `f1` among `n_cells` that were
#'   held out, and whether `"samples"` or `"cells"` were `held_out`.
#' * `cluster_centers`, `orbit_percent`: each cluster's means, and its share of `ORBIT` cells.
#' * `lineages`: each cluster's broad group, numbered from 1 by falling size.
#' * `orbit_calibration_flag`: whether under 12% of the cells are `ORBIT`, as with well-separated
#'   or too few clusters.
#' * `n_clusters`, `n_merge`, `n_orbit`, `n_escape`, `n_iter`, `sigma`, `markers`, `device`,
#'   `seed`, `settings`, `version`, and the `recipe` of [read_fcs()].
#' @seealso [predict.TOC()], [expected_error()], [cut.TOC()], [cluster_table()], [save_model()]
#' @examples
#' blood <- simulate_cytometry(2000, random_state = 1)
#' model <- TOC(blood$cells, n_clusters = 8)
#' model
#' table(model$labels, model$states)
#' head(as.data.frame(model))
#'
#' # Gate a few cells, and let the names spread.
#' gates <- replace(blood$truth, -(1:400), NA)
#' table(TOC(blood$cells, y = gates)$labels)
#' @export
TOC <- function(X, n_clusters = "auto", y = NULL, ..., samples = NULL, init = "graph",
                standardize = FALSE, n_neighbors = 25, n_landmarks = 25000, trust_target = 0.8,
                merge_threshold = 0.65, phase1_steps = 20, phase2_steps = 10, pi = 0.6,
                alpha_adaptive = 0.15, alpha_fixed = 0.4, max_step = 0.08, assignment = "local",
                n_refinement = 0, refine_tol = 0.002, device = "auto", random_state = NULL,
                key = "toc") {
  settings <- own_arguments(except = c("y", "samples"))
  model <- new_result(list(settings = settings), "TOC")
  if (missing(X)) {
    return(unfitted(model, y, samples, ...))
  }
  if (is.numeric(X) && length(X) == 1) {
    fail("X must be the cells. For a model to fit later, write TOC(n_clusters = ", X, ").")
  }
  fit(model, X, y, ..., samples = samples, key = key)
}

unfitted <- function(model, y, samples, ...) {
  check_no_dots(...)
  if (!is.null(y)) {
    fail("y was given without X. Give both, here or to fit().")
  }
  if (!is.null(samples)) {
    fail("samples was given without X. Give both, here or to fit().")
  }
  model
}

#' Fit a TOC model
#'
#' Clusters `X` with the settings of `object`, which is not changed.
#'
#' @inheritParams TOC
#' @param object A model from [TOC()], fitted or not.
#' @return `fit()` returns what [TOC()] does, and `fit_predict()` only the factor of clusters.
#' @examples
#' three <- TOC(n_clusters = 3, random_state = 1)
#' fit(three, iris[1:4])
#' table(fit_predict(three, iris[1:4]), iris$Species)
#' @export
fit.TOC <- function(object, X, y = NULL, ..., samples = NULL, key = "toc") {
  check_string(key, "key")
  cells <- read_cells(X, ...)
  deliver(fit_toc(object, cells, y, samples), cells, key)
}

#' @rdname fit.TOC
#' @export
fit_predict <- function(object, ...) {
  UseMethod("fit_predict")
}

#' @rdname fit.TOC
#' @export
fit_predict.TOC <- function(object, X, y = NULL, ..., samples = NULL) {
  fit_toc(object, read_cells(X, ...), y, samples)$labels
}

fit_toc <- function(model, cells, y, samples) {
  model <- toc_parts(seeded(model$settings), cells = cells)
  samples <- samples %||% if (!is.null(y)) known_samples(cells)
  reply <- call_core(
    "toc_fit",
    model = model, X = cells$parts, y = label_parts(y, "y", cells),
    samples = label_parts(samples, "samples", cells)
  )
  new_toc(reply, cells$ids, cells$source)
}

toc_parts <- function(settings, state = NULL, cells = NULL, source = NULL) {
  init <- settings$init
  if (length(init) > 1 || !is.null(cells$container) && !isTRUE(init %in% c("graph", "kmeans"))) {
    settings["init"] <- list(label_parts(init, "init", cells))
  }
  if (!is.null(state)) {
    state <- lapply(state, function(x) replace(x, "shape", list(as.list(x$shape))))
  }
  parts("toc", settings = settings, state = state, space = space_parts(source))
}

fitted_parts <- function(model) {
  toc_parts(model$settings, check_fitted(model)$state, source = model$source)
}

check_fitted <- function(model) {
  if (is.null(model$state)) {
    fail("This ", class(model)[1], " has not been fitted. Call fit() first.")
  }
  model
}

check_cell_results <- function(model) {
  if (is.null(check_fitted(model)$labels)) {
    fail(
      "This model was saved with cell_results = FALSE, so it lacks the fitted cells. It can label ",
      "new cells. For the rest, use the whole model."
    )
  }
  model
}

new_toc <- function(reply, ids = reply$ids, source = source_of(reply$source)) {
  ids["names"] <- list(usable_names(ids$names))
  clusters <- name_rows(reply$clusters)
  fields <- NULL
  if (!is.null(reply[["cells"]])) {
    fields <- lapply(reply$cells, name_cells, ids)
    names(fields) <- c("labels", "states", "confidence", "runner_up")
    reply$orbit_percent <- stats::setNames(clusters$orbit_percent, row.names(clusters))
    reply$lineages <- stats::setNames(clusters$lineage, row.names(clusters))
  }
  dimnames(reply$cluster_centers) <- list(row.names(clusters), reply$markers)
  reply[c("clusters", "ids", "source")] <- list(clusters, ids, source)
  reply["validation"] <- list(name_rows(reply$validation))
  reply["recipe"] <- list(new_recipe(reply$recipe))
  new_result(c(fields, reply[names(reply) != "cells"]), "TOC")
}
