test_that("every kind of table gives the same result", {
  skip_if_not_installed("tibble")
  whole <- round(blobs * 10)
  wanted <- unname(fit_blobs(whole)$confidence)
  kinds <- list(
    as.data.frame(whole), tibble::as_tibble(whole), `storage.mode<-`(whole, "integer"),
    Matrix::Matrix(whole, sparse = TRUE), Matrix::Matrix(whole, sparse = FALSE),
    methods::as(Matrix::Matrix(whole, sparse = TRUE), "TsparseMatrix"), as.table(whole)
  )
  for (X in kinds) {
    model <- fit_blobs(X)
    expect_identical(unname(model$confidence), wanted)
    expect_identical(model$markers, colnames(blobs))
  }
})

test_that("one column will do, as a vector or a table", {
  wanted <- TOC(blobs[, 1, drop = FALSE], 2, random_state = 1)
  expect_identical(summary(wanted)$size, c(90L, 90L))
  expect_identical(TOC(blobs[, 1], 2, random_state = 1)$labels, wanted$labels)
  by_name <- TOC(as.data.frame(blobs), 2, markers = "CD3", random_state = 1)
  expect_identical(by_name$labels, wanted$labels)
  expect_identical(predict(by_name, blobs)$cluster, unname(wanted$labels))
})

test_that("a row that was dropped to a vector is one cell", {
  model <- fit_blobs()
  expect_identical(predict(model, blobs[100, 4:1])$cluster, unname(model$labels[100]))
})

test_that("NA of any type is an error that counts rows and columns from 1", {
  for (type in c("double", "integer", "logical")) {
    X <- `storage.mode<-`(blobs, type)
    X[7, 2] <- NA
    expect_refusal(TOC(X), "missing value (NA) in row 7, column 'CD19'")
    expect_refusal(TOC(as.data.frame(X)), "missing value (NA) in row 7, column 'CD19'")
    expect_refusal(TOC(unname(X)), "in row 7, column 2.")
  }
})

test_that("what is not cells is refused by name", {
  expect_refusal(TOC(data.frame(blobs, gate = groups)), "not numeric: 'gate'")
  expect_refusal(TOC(as.matrix(iris)), "character matrix")
  expect_refusal(TOC(list(1, 2)), "X must be a data frame")
  expect_refusal(TOC("cohort"), "read_fcs() first")
  expect_refusal(TOC(as.data.frame(blobs)[0]), "X has no markers")
  expect_refusal(TOC(blobs, markers = "CD8"), "X lacks the markers: 'CD8'")
  expect_refusal(TOC(blobs, assay = "exprs"), "assay applies only to")
  expect_refusal(TOC(blobs[1:2, ], 3), "2 cells, fewer than 3 clusters")
  expect_refusal(TOC(blobs[0, ]), "too few cells")
  expect_refusal(TOC(as.data.frame(blobs)[0, ]), "too few cells")
})

test_that("a large sparse matrix is refused before it is made dense", {
  X <- Matrix::sparseMatrix(1, 1, x = 1, dims = c(1e6, 1e4), dimnames = list(NULL, 1:1e4))
  expect_refusal(TOC(X), "X is sparse")
})

test_that("repeated row names are dropped, and a subset keeps its own", {
  expect_null(names(fit_blobs(`rownames<-`(blobs, groups))$labels))
  subset <- data.frame(unname(blobs))[-1, ]
  expect_identical(attr(as.data.frame(fit_blobs(subset)), "row.names"), 2:180)
})

test_that("named labels are matched by name, unless the names are not those of cells", {
  named <- setNames(groups, rownames(blobs))
  wanted <- sil_samples(blobs, groups)
  expect_identical(sil_samples(blobs, rev(named)), wanted)
  expect_identical(sil_samples(blobs, data.frame(named)[180:1, , drop = FALSE]), wanted)
  expect_equal(sil_samples(blobs, c(T = "x", B = "y", NK = "z")[codes]), wanted)
  expect_identical(ClusterScore(named, rev(named))$ari, 1)
  expect_refusal(sil_samples(blobs, setNames(groups, 1:180)), "unname()")
})

test_that("bad labels are refused", {
  expect_refusal(sil_samples(blobs, groups[-1]), "labels has 179 entries, but X has 180")
  expect_refusal(sil_samples(blobs, codes / 2), "0.5, which is a measurement")
  expect_refusal(sil_samples(blobs, as.list(codes)), "one label per cell")
  expect_refusal(audit(blobs, groups, samples = "sample"), "pass the column itself")
})

test_that("NA of any type is missing, and the text 'NA' is a class", {
  for (truth in list(c(1, 2, NA), c(1L, 2L, NA), c("a", "NA", NA), c(TRUE, FALSE, NA))) {
    score <- ClusterScore(truth, c(1, 2, 2))
    expect_identical(c(score$n_cells, score$n_missing, nrow(per_class(score))), c(2L, 1L, 2L))
  }
})

test_that("labels in any encoding come back as they were", {
  labels <- c("na\u00efve", iconv("m\u00e9moire", "UTF-8", "latin1"), "\u03b3\u03b4 T")[codes]
  expect_identical(as.character(TOC(blobs, y = labels)$labels), labels)
})

test_that("a matrix of runs is matched to the cells by name, either way round", {
  runs <- withr::with_seed(1, replicate(4, kmeans(blobs, 4)$cluster))
  wanted <- cake(blobs, as.data.frame(runs))$cake_scores
  expect_identical(cake(blobs, runs[180:1, ])$cake_scores, wanted)
  expect_identical(cake(blobs, t(runs)[, 180:1])$cake_scores, wanted)
  expect_identical(cake(blobs, as.data.frame(t(runs))[180:1])$cake_scores, wanted)
  expect_identical(cake(blobs, as.data.frame(t(unname(runs))))$cake_scores, wanted)
  expect_named(pairwise_stability(t(runs)), rownames(blobs))
  expect_refusal(cake(blobs, `rownames<-`(runs, 1:180)), "unname()")
})

test_that("a table of one column of labels, or of label sets, is matched by its row names", {
  skip_if_not_installed("S4Vectors")
  cardinality <- function(y) OverlapIndex(blobs[1:150, ], y)[c("index", "cluster_cardinality")]
  wanted <- list(index = 1, cluster_cardinality = c(T = 90L, B = 60L))
  for (column in list(as.character(groups), I(as.list(as.character(groups))))) {
    table <- data.frame(column, row.names = rownames(blobs))[150:1, , drop = FALSE]
    expect_identical(cardinality(table), wanted)
    expect_identical(cardinality(S4Vectors::DataFrame(table)), wanted)
  }
  table <- S4Vectors::DataFrame(groups, row.names = rownames(blobs))[180:1, , drop = FALSE]
  expect_identical(sil_samples(blobs, table), sil_samples(blobs, groups))
})

test_that("a column that identifies the cells is no marker, alone or in a matrix", {
  wanted <- fit_blobs()$confidence
  donors <- rep(1:3, 60)
  tables <- list(
    data.frame(sample = donors, blobs), data.frame(blobs, Sample = factor(donors)),
    cbind(blobs, sample = donors, event = 1:180), cbind(sample_id = donors, blobs)
  )
  for (X in tables) {
    expect_identical(fit_blobs(X)$confidence, wanted)
    expect_identical(levels(audit(X, groups)$samples$sample), c("1", "2", "3"))
  }
  expect_identical(fit_blobs(data.frame(event = 1:180, blobs))$confidence, wanted)
  named <- fit_blobs(tables[[1]], markers = c("CD3", "sample"))
  expect_identical(named$markers, c("CD3", "sample"))
  expect_identical(predict(named, tables[[3]])$cluster, unname(named$labels))
})

test_that("absent and repeated markers are refused, in any kind of table", {
  model <- OverlapIndex(Matrix::Matrix(blobs, sparse = TRUE), groups)
  twice <- blobs[, c(1, 1, 2, 3, 4)]
  for (convert in list(identity, as.data.frame, function(x) Matrix::Matrix(x, sparse = TRUE))) {
    expect_refusal(predict(model, convert(twice[, 1:4])), "fitted on: 'CD45'")
    expect_refusal(predict(model, convert(twice)), "cannot be matched by name: 'CD3'")
    expect_refusal(TOC(convert(twice), markers = c("CD3", "CD19")), "by name: 'CD3'")
    expect_refusal(TOC(convert(blobs), markers = "CD8"), "X lacks the markers: 'CD8'")
    others <- c("CD56", "CD19")
    expect_identical(fit_blobs(convert(twice), markers = others)$markers, others)
  }
  expect_refusal(TOC(unname(blobs), markers = "CD3"), "X lacks the markers: 'CD3'")
})

test_that("-1 is unassigned as a number, as text and as a level", {
  noisy <- replace(codes, 1:5, -1)
  for (labels in list(noisy, as.character(noisy), factor(noisy))) {
    expect_identical(ClusterScore(groups, labels)$n_unassigned, 5L)
  }
})

test_that("the core's checks of paths and labels reach R", {
  for (paths in list(NULL, NA_character_, character(), 3, "")) {
    expect_refusal(read_fcs(paths), "paths must be")
  }
  online <- OverlapIndex(model_type = "Fuzzy")
  expect_refusal(add_sample(online, c(0, 1), c("a", "b")), "takes one label")
  twice <- cbind(a = codes == 1, a = codes != 1)
  expect_refusal(OverlapIndex(blobs, twice), "names must all differ")
})
