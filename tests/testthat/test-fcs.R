test_that("files become a data frame whose sample and event follow the cells", {
  folder <- simulated_folder()
  expect_message(cells <- read_fcs(folder), "Read 1,200 events from 2 files")
  expect_identical(cells$event, rep(1:600, 2))
  expect_identical(levels(cells$sample), c("simulated_1", "simulated_2"))
  wanted <- simulate_cytometry(1200, 2, random_state = 1)$cells
  expect_equal(as.list(cells)[names(cells)], as.list(wanted), tolerance = 1e-5)

  model <- TOC(cells[cells$event > 100, 1:10], 4)
  expect_identical(model$recipe$cofactors, setNames(rep(5, 8), names(cells)[3:10]))
  expect_identical(predict(model)$event, rep(101:600, 2))
  expect_identical(predict(model, folder), predict(model, cells))
  expect_named(read_fcs(folder, recipe = model$recipe, verbose = FALSE), names(cells)[1:10])

  path <- withr::local_tempfile()
  save_model(model, path)
  expect_identical(as.list(predict(load_model(path))), as.list(predict(model)))

  other <- read_fcs(folder, cofactor = c(CD3 = 20), verbose = FALSE)
  expect_refusal(predict(model, other), "recipe = model$recipe")
})

test_that("a model of changed values has no recipe, and so refuses files", {
  folder <- simulated_folder()
  cells <- read_fcs(folder, verbose = FALSE)
  cells$CD3 <- cells$CD3 / 2
  for (X in list(cells, cells[-(1:2)])) {
    expect_refusal(predict(TOC(X, 4), folder), "not fitted on FCS files")
  }
  expect_identical(TOC(cells, 4, markers = c("CD4", "CD8"))$recipe$markers, c("CD4", "CD8"))
})

test_that("one marker of one file is still a table with a recipe", {
  file <- list.files(simulated_folder(), full.names = TRUE)[1]
  cells <- read_fcs(file, markers = "CD3", verbose = FALSE)
  expect_named(cells, c("sample", "event", "CD3"))
  expect_identical(predict(TOC(cells, 2), file)$event, 1:600)
})

test_that("copies hold R's cluster numbers on the right events", {
  folder <- simulated_folder()
  table <- predict(TOC(read_fcs(folder, verbose = FALSE), 4))
  out <- withr::local_tempdir()
  expect_length(write_fcs(folder, table[1200:2, ], out), 2)
  stored <- read_fcs(out, raw = TRUE, verbose = FALSE)
  expect_identical(stored$cluster, c(-1, as.integer(table$cluster)[-1]))
  expect_identical(stored$state, c(0, as.integer(table$state)[-1]))
  expect_refusal(write_fcs(folder, table, out), "overwrite = TRUE")
  expect_refusal(write_fcs(folder, table[-1], out), "the columns sample and event, as predict")
  expect_refusal(write_fcs(folder, iris, out), "the columns sample and event")
  expect_refusal(write_fcs(folder, table[names(table) != "state"], out), "called 'state'")
  from_zero <- transform(table, event = event - 1)
  expect_refusal(write_fcs(folder, from_zero, out, overwrite = TRUE), "events 1 to 600")
})

test_that("a cohort's files number the clusters as R does", {
  folder <- simulated_folder()
  out <- withr::local_tempdir()
  expect_message(cohort <- run_cohort(folder, out, TOC(n_clusters = 4)), "Read 1,200 events")
  labels <- cohort$model$labels
  expect_identical(levels(labels), c("1", "2", "3", "4"))
  expect_true(all(file.exists(cohort$files)))
  written <- read.csv(file.path(out, "clusters.csv"), fileEncoding = "UTF-8-BOM")
  expect_identical(written$cluster, 1:4)
  expect_identical(written$size, tabulate(labels))
  stored <- read_fcs(file.path(out, "labelled"), raw = TRUE, verbose = FALSE)
  expect_equal(stored$cluster, as.integer(labels))
  again <- run_cohort(folder, model = file.path(out, "model.ct"), verbose = FALSE)
  expect_identical(again$samples$n_cells, cohort$samples$n_cells)
  expect_identical(again$samples$cluster, factor(rep(1:4, 2)))
})

test_that("labels are not written into other files of the same names", {
  folder <- simulated_folder()
  other <- withr::local_tempdir()
  simulate_fcs(other, 600, 2)
  model <- TOC(read_fcs(folder, verbose = FALSE), 4)
  for (cells in list(other, read_fcs(other, verbose = FALSE))) {
    expect_refusal(write_fcs(folder, predict(model, cells), tempfile()), "another file")
  }
  path <- withr::local_tempfile()
  save_model(model, path)
  cells <- read_fcs(folder, verbose = FALSE)
  changed <- cells
  changed$CD3 <- 2 * changed$CD3
  table <- as.data.frame(model)
  tables <- list(
    model, load_model(path), cut(model, 2), TOC(changed, 4), audit(cells, model$labels),
    run_cohort(folder, model = model, verbose = FALSE)$report, merge(cells, table),
    rbind(table[1:9, ], table[700, ]), subset(table, event < 9)
  )
  for (table in tables) {
    expect_length(write_fcs(folder, table, withr::local_tempdir()), 2)
    expect_refusal(write_fcs(other, table, tempfile()), "another file")
  }
})

test_that("what is made from private files is private", {
  skip_on_os("windows")
  folder <- withr::local_tempdir()
  simulate_fcs(folder, 600, 2)
  Sys.chmod(dir(folder, full.names = TRUE), "600")
  cells <- read_fcs(folder, verbose = FALSE)
  model <- TOC(cells, 4)
  out <- withr::local_tempdir()
  save_model(model, file.path(out, "model.ct"))
  to_html(audit(cells, model$labels), file.path(out, "report.html"))
  write_fcs(folder, model, out)
  expect_identical(format(file.mode(dir(out, full.names = TRUE))), rep("600", 5))
})

test_that("the data set and the offsets can be chosen", {
  folder <- simulated_folder()
  model <- TOC(read_fcs(folder, dataset = 1, offsets = "text", verbose = FALSE), 4)
  expect_identical(model$recipe$dataset, 1L)
  expect_refusal(read_fcs(folder, dataset = 2), "too few for dataset = 2")
  expect_refusal(run_cohort(folder, dataset = 2), "too few for dataset = 2")
  expect_refusal(write_fcs(folder, model, tempfile(), dataset = 2), "too few for dataset = 2")
  expect_refusal(read_fcs(folder, offsets = "both"), "offsets must be")
})

test_that("a table of labels by event is matched to the cells", {
  cells <- read_fcs(simulated_folder(), verbose = FALSE)
  gates <- data.frame(cells[EVENT_COLUMNS], gate = ifelse(cells$CD3 > 2, "T", "ungated"))
  some <- cells$event %% 3 > 0
  report <- audit(cells[some, ], gates[rev(seq_along(some)), ])
  expect_identical(as.character(report$cells$cluster), gates$gate[some])
  expect_refusal(audit(cells, gates[some, ]), "one row for the sample and event of each cell")
})

test_that("a panel's type markers are clustered, and its state markers are summarised", {
  folder <- simulated_folder()
  type <- c("CD3", "CD4", "CD8", "CD19")
  panel <- data.frame(antigen = c(type, "CD14"), marker_class = factor(c(rep("type", 4), "state")))
  cells <- read_fcs(folder, panel = panel, verbose = FALSE)
  expect_identical(attr(cells[1:9, ], "state_markers"), "CD14")
  model <- TOC(cells, 4)
  expect_setequal(model$markers, type)
  expect_identical(predict(model, folder)$cluster, predict(model, cells)$cluster)
  expect_identical(model$recipe$state_markers, "CD14")
  expect_identical(TOC(cells, 2, markers = c("CD3", "CD14"))$markers, c("CD3", "CD14"))

  report <- audit(cells, model$labels)
  expect_identical(report$state_markers, "CD14")
  medians <- c(tapply(cells$CD14, model$labels, median))
  expect_equal(report$medians[, "CD14"], medians, tolerance = 1e-6)
  page <- readLines(to_html(report, withr::local_tempfile()))
  expect_match(page, "summarised, and not clustered: CD14", all = FALSE)

  path <- withr::local_tempfile(fileext = ".csv")
  write.csv2(panel, path)
  cohort <- run_cohort(folder, model = TOC(n_clusters = 4), panel = path, verbose = FALSE)
  expect_true("CD14_median" %in% names(cohort$clusters))
})

test_that("a spillover matrix is taken as a matrix, a file, or what read.csv() makes of it", {
  folder <- simulated_folder()
  read <- function(...) read_fcs(folder, verbose = FALSE, ...)
  channels <- c("CD4", "HLA-DR")
  spillover <- matrix(c(1, 0.01, 0.2, 1), 2, dimnames = list(NULL, channels))
  linear <- as.matrix(read(transform = "none")[channels])
  path <- withr::local_tempfile(fileext = ".csv")
  write.csv(`rownames<-`(spillover, channels), path)
  for (given in list(spillover, path, read.csv(path), read.csv(path, row.names = 1))) {
    cells <- read(transform = "none", compensate = given)
    expect_equal(c(as.matrix(cells[channels])), c(linear %*% solve(spillover)), tolerance = 1e-5)
  }
  expect_identical(read(recipe = attr(cells, "recipe"))$CD4, cells$CD4)
  expect_refusal(read(compensate = unname(spillover)), "compensate")
})
