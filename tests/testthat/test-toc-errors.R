test_that("a fit with names is validated, by sample where it has samples", {
  model <- TOC(blobs, y = groups, samples = rep(c("a", "b"), 90))
  expect_identical(model$validation$cluster, factor(levels(model$labels), levels(model$labels)))
  expect_identical(model$validation$recall, c(1, 1, 1))
  expect_identical(unique(model$validation$held_out), "samples")
  in_column <- data.frame(blobs, sample = rep(c("a", "b"), 90))
  expect_identical(unique(TOC(in_column, y = groups)$validation$held_out), "samples")
  path <- save_model(model, withr::local_tempfile(fileext = ".ct"))
  expect_identical(load_model(path)$validation, model$validation)
  expect_null(fit_blobs()$validation)
  expect_refusal(TOC(samples = "a"), "samples was given without X")
})

test_that("probabilities peak at the predicted cluster", {
  for (model in list(fit_blobs(), TOC(blobs, y = groups))) {
    chances <- predict_proba(model, blobs)
    expect_equal(unname(rowSums(chances)), rep(1, 180))
    predicted <- as.character(predict(model, blobs)$cluster)
    expect_identical(colnames(chances)[max.col(chances)], predicted)
  }
})

test_that("the expected error is what the confidence of each sample's cells leaves", {
  model <- fit_blobs()
  samples <- rep(c("a", "b"), 90)
  table <- expected_error(model, blobs, samples)
  cells <- predict(model, blobs)
  wanted <- 1 - tapply(cells$confidence, list(cells$cluster, samples), mean)
  expect_equal(table$expected_error, as.vector(wanted), tolerance = 1e-6)
  expect_identical(table$sample, factor(rep(c("a", "b"), each = 3)))
  expect_identical(expected_error(model)$n_cells, cluster_table(model)$size)
})

test_that("cells that whole gates leave out are ungated, or -1 beside numbers", {
  is_gated <- codes < 3
  model <- TOC(blobs, y = replace(as.character(groups), !is_gated, NA))
  expect_identical(unname(model$labels == "ungated"), !is_gated)
  numbered <- TOC(blobs, y = replace(codes, !is_gated, NA))
  expect_identical(as.character(numbered$labels), as.character(replace(codes, !is_gated, -1)))
})
