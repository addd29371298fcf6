# Results of release 9a278b4, as users keep them with saveRDS(). See stored/make.R.
old <- readRDS(test_path("stored", "results.rds"))
files <- normalizePath(test_path("stored", "files"))
models <- old[c("model", "no_recipe", "named", "refined")]
audits <- old[c("audit", "plain_audit", "cohort")]

# A later release may add columns and attributes.
expect_same_cells <- function(found, wanted) {
  columns <- names(wanted)
  testthat::expect_equal(as.list(found)[columns], as.list(wanted)[columns], tolerance = 1e-5)
}

# New cells get today's confidence.
expect_same_clusters <- function(found, wanted) {
  expect_same_cells(found, wanted[names(wanted) != "confidence"])
}

expect_drawn <- function(picture) {
  testthat::expect_gt(nrow(ggplot2::layer_data(picture)), 0)
}

test_that("old results print, summarize and plot", {
  for (result in c(models, audits, old[c("overlap", "online", "cake", "score", "choice")])) {
    expect_output(print(result), "[0-9]")
    expect_gt(nrow(summary(result)), 0)
    expect_gt(nrow(as.data.frame(result)), 0)
    expect_drawn(plot(result))
  }
  for (result in old[c("unfitted", "runs", "gap")]) {
    expect_output(print(result), "[0-9]")
  }
})

test_that("an old audit's samples can be compared", {
  stored <- old$audit
  copies <- transform(stored$samples, sample = factor(paste(sample, "again")))
  stored$samples <- rbind(stored$samples, copies)
  sheet <- data.frame(sample = levels(stored$samples$sample), group = c("a", "a", "b", "b"))
  result <- compare(stored, "group", metadata = sheet)
  expect_equal(result$abundance$effect, rep(0, 5))
  expect_identical(nrow(result$markers), 0L)
  expect_identical(nrow(ggplot2::layer_data(plot_comparison(result), 2)), 20L)
})

test_that("old models give the answers that they gave", {
  for (name in names(models)) {
    expect_silent(found <- predict(models[[name]], old$X + 0.1))
    expect_same_clusters(found, old$answers$predict[[name]])
  }
  expect_same_clusters(expect_silent(predict(old$model, files)), old$answers$files)
  expect_same_clusters(expect_silent(predict(old$model, old$cells)), old$answers$files)
  expect_same_clusters(predict(old$cohort, files), old$answers$cohort)
  expect_refusal(predict(old$no_recipe, files), "no recipe")
  expect_drawn(plot_scatter(old$cells, old$model))
})

test_that("an old model can be cut, fitted again, and applied to a cohort", {
  expect_identical(cut(old$model, 3)$labels, old$answers$cut)
  expect_same_cells(predict(cut(old$model, 3), files), predict(cut(old$model, 3), old$cells))
  expect_identical(levels(cut(old$named, 6)$labels), c(levels(old$gates), "new_1"))
  for (model in old[c("unfitted", "no_recipe")]) {
    expect_identical(fit(model, old$X)$labels, TOC(old$X, 5, random_state = 1)$labels)
  }
  cohort <- run_cohort(files, model = old$model, verbose = FALSE)
  expect_identical(cohort$clusters$size, tabulate(old$answers$files$cluster))
})

test_that("an old model can be saved, and a file that the old package saved counts from 1", {
  path <- withr::local_tempfile()
  for (name in names(models)) {
    save_model(models[[name]], path)
    expect_same_cells(as.data.frame(load_model(path)), as.data.frame(models[[name]]))
    expect_same_clusters(predict(load_model(path), old$X + 0.1), old$answers$predict[[name]])
  }
  writeBin(old$model_file, path)
  expect_same_clusters(predict(load_model(path), files), old$answers$files)
})

test_that("old cells keep their recipe, and an old recipe reads files as it did", {
  expect_same_cells(read_fcs(files, recipe = old$model$recipe, verbose = FALSE), old$cells)
  model <- TOC(old$cells[old$cells$event > 10, ], 5)
  expect_identical(model$recipe$cofactors, old$model$recipe$cofactors)
  expect_same_cells(predict(model, files), predict(model, old$cells))
})

test_that("old models, audits and tables label the files that they came from", {
  for (table in list(old$model, predict(old$model), old$audit, old$answers$files)) {
    copies <- write_fcs(files, table, withr::local_tempdir())
    stored <- read_fcs(copies, raw = TRUE, verbose = FALSE)
    expect_equal(stored$cluster, as.integer(as.data.frame(table)$cluster))
  }
})

test_that("old audits give their page and every plot", {
  path <- withr::local_tempfile(fileext = ".html")
  for (report in audits) {
    expect_silent(to_html(report, path, title = "Kept"))
    expect_match(paste(readLines(path, warn = FALSE), collapse = ""), "Kept.*CD19")
    for (draw in list(plot_heatmap, plot_states, plot_overlap, plot_gap)) {
      expect_drawn(draw(report))
    }
  }
  expect_drawn(plot_abundance(old$audit, confident = TRUE))
  expect_drawn(plot_scatter(old$cells, old$cohort))
})

test_that("an old Overlap Index predicts and goes on learning, and old runs are scored", {
  expect_identical(predict(old$overlap, old$X + 0.1), old$answers$overlap)
  expect_identical(predict(from_state(old$answers$state), old$X + 0.1), old$answers$overlap)
  expect_equal(score_fixed(old$overlap, old$X, old$gates)$index, old$overlap$index)
  more <- pmin(pmax(old$X[1:50, ] / 8, 0), 1) / 2
  expect_equal(partial_fit(old$online, more, old$gates[1:50])$index, old$answers$online)
  expect_equal(cake(old$X, old$runs)$cake_scores, old$cake$cake_scores, tolerance = 1e-5)
  expect_gt(compute_gap_statistic(old$gap, old$X, old$gates, B = 2), 0)
})

test_that("the results in an old container can be used, and added to", {
  skip_if_not_installed("SingleCellExperiment")
  sce <- readRDS(test_path("stored", "container.rds"))
  model <- stored_result(sce)
  expect_identical(cluster_table(sce)$size, tabulate(sce$toc_cluster))
  expect_identical(levels(cut(model, 2)$labels), c("1", "2"))
  again <- predict(model, sce, key = "again")
  expect_identical(again$again_cluster, predict(old$no_recipe, old$X)$cluster)
  expect_identical(stored_result(again, "audit"), stored_result(sce, "audit"))
  expect_drawn(plot_heatmap(sce))
  expect_drawn(plot_scatter(sce, "toc"))
  expect_true(file.exists(to_html(sce, withr::local_tempfile(fileext = ".html"))))
  path <- save_model(sce, withr::local_tempfile())
  expect_identical(load_model(path)$labels, model$labels)
})

test_that("a page calls confidence a chance only where it is one", {
  page_of <- function(report) {
    readLines(to_html(report, withr::local_tempfile(fileext = ".html")), warn = FALSE)
  }
  expect_match(page_of(old$plain_audit), "is not a probability", all = FALSE)
  expect_match(page_of(audit(old$X, old$gates)), "Confidence estimates the chance", all = FALSE)
})
