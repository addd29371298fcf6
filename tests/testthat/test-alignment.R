day <- rep(1:2, 300)
shifted <- as.matrix(iris[rep(1:150, each = 4), 1:4]) + (day == 2) * 0.8
rownames(shifted) <- paste0("cell", seq_along(day))
gap <- function(values) max(abs(colMeans(values[day == 1, ]) - colMeans(values[day == 2, ])))

test_that("a matrix and a data frame come back aligned, in their own shape", {
  aligned <- align_batches(shifted, day)
  expect_identical(dimnames(aligned), dimnames(shifted))
  expect_lt(gap(aligned), 0.1)
  table <- align_batches(data.frame(sample = "a", shifted), factor(day), control = day > 0)
  expect_identical(names(table), c("sample", colnames(shifted)))
  expect_lt(gap(table[-1]), 0.1)
  expect_warning(same <- align_batches(shifted, day, condition = day), "cannot be told apart")
  expect_identical(same, shifted)
})

test_that("a container gains the aligned values", {
  skip_if_not_installed("SingleCellExperiment")
  sce <- SingleCellExperiment::SingleCellExperiment(
    list(exprs = t(shifted)),
    colData = list(day = day), reducedDims = list(PCA = shifted),
    rowData = list(marker_class = c("type", "type", "type", "state"))
  )
  wanted <- align_batches(shifted, day)
  expect_equal(t(SummarizedExperiment::assay(align_batches(sce, "day"), "aligned")), wanted)
  by_pca <- align_batches(sce, "day", dimred = "PCA")
  expect_equal(SingleCellExperiment::reducedDim(by_pca, 2), wanted)
})

test_that("a Seurat object gains a layer or a reduction", {
  skip_if_not_installed("SeuratObject")
  small <- SeuratObject::pbmc_small
  expect_identical(dim(align_batches(small, "groups")[["aligned"]]), dim(small[["pca"]]))
  expect_contains(SeuratObject::Layers(align_batches(small, "groups", layer = "data")), "aligned")
})

test_that("a model of aligned cells aligns its files", {
  folder <- withr::local_tempdir()
  simulate_fcs(folder, n_cells = 2000)
  cells <- read_fcs(folder, verbose = FALSE)
  sheet <- data.frame(sample = levels(cells$sample), batch = seq_len(nlevels(cells$sample)))
  aligned <- align_batches(cells, as.integer(cells$sample))
  model <- unserialize(serialize(TOC(aligned, 4), NULL))
  expect_length(model$recipe$alignment$batches, nrow(sheet))
  again <- read_fcs(folder, recipe = model$recipe, verbose = FALSE)
  expect_equal(again[3:6], aligned[3:6], ignore_attr = TRUE)
  expect_identical(predict(model, folder)$cluster, predict(model, aligned)$cluster)
  expect_message(read_fcs(folder, metadata = sheet), "were aligned")
})
