experiment <- function() {
  testthat::skip_if_not_installed("SingleCellExperiment")
  values <- t(blobs) # nolint: object_usage_linter. helper-data.R defines it.
  pca <- prcomp(t(values))
  SingleCellExperiment::SingleCellExperiment(
    list(counts = 5 * sinh(values), exprs = values),
    reducedDims = list(PCA = structure(pca$x, rotation = pca$rotation), UMAP = pca$x)
  )
}

reloaded <- function(model, ...) {
  load_model(save_model(model, withr::local_tempfile(), ...))
}

test_that("another assay is refused, also after the model has been saved", {
  sce <- fit_blobs(experiment())
  for (model in list(stored_result(sce), reloaded(sce), reloaded(sce, cell_results = FALSE))) {
    expect_identical(predict(model, experiment())$toc_cluster, sce$toc_cluster)
    expect_refusal(
      predict(model, sce, assay = "counts"),
      "fitted on the assay 'exprs', and not on the assay 'counts'"
    )
  }
  expect_refusal(predict(OverlapIndex(sce, groups), sce, assay = "counts"), "the assay 'exprs'")
})

test_that("a saved model finds its components, and refuses others", {
  sce <- fit_blobs(experiment(), dimred = "PCA")
  model <- reloaded(cut(stored_result(sce), 3))
  expect_identical(predict(model, experiment())$toc_cluster, sce$toc_cluster)
  expect_refusal(predict(model, sce, dimred = "UMAP"), "and not on the dimred 'UMAP'")
  expect_refusal(predict(model, sce, assay = "exprs"), "fitted on the dimred 'PCA'")
  attr(SingleCellExperiment::reducedDim(sce), "rotation") <- diag(4)
  expect_refusal(predict(model, sce), "has other loadings")
})

test_that("a matrix on another scale draws a warning", {
  expect_warning(predict(fit_blobs(), 5 * sinh(blobs)), "far worse", class = "clustertrust_warning")
  expect_no_warning(predict(fit_blobs(), blobs + 0.2))
})

test_that("a model for sharing has no names, labels new cells, and says what it cannot do", {
  model <- fit_blobs(y = groups)
  path <- save_model(model, withr::local_tempfile(), cell_results = FALSE)
  expect_length(grepRaw("cell180", readBin(path, "raw", file.size(path))), 0)
  shared <- load_model(path)
  expect_identical(predict(shared, blobs + 0.1), predict(model, blobs + 0.1))
  expect_identical(shared$cluster_centers, model$cluster_centers)
  expect_output(print(shared), "3 clusters, no cell results")
  for (call in list(predict, as.data.frame, summary, plot, function(x) cut(x, 4))) {
    expect_refusal(call(shared), "saved with cell_results = FALSE")
  }
  expect_refusal(save_model(model, path, cell_results = NA), "cell_results must be")
})
