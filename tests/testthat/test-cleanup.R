# The simulated files are clean, so a low threshold stands for a dye that shows dead cells.
folder <- withr::local_tempdir(.local_envir = teardown_env())
simulate_fcs(folder, n_cells = 2000, random_state = 1)
clean <- list(dead = 5, doublet = FALSE)
kinds <- flag_events(folder, clean = clean)
cells <- read_fcs(folder, clean = clean, verbose = FALSE)
model <- TOC(cells, 4, random_state = 1)

test_that("flagged events are left out, also by a model that has been stored", {
  stored <- read_fcs(folder, raw = TRUE, verbose = FALSE)
  expect_identical(kinds$kind == "dead", stored$Cisplatin > 5)
  expect_identical(cells$event, kinds$event[kinds$kind == "cell"])
  expect_identical(predict(unserialize(serialize(model, NULL)), folder)$event, cells$event)
  expect_identical(flag_events(folder, recipe = model$recipe), kinds)
  expect_identical(nrow(read_fcs(folder, clean = FALSE, verbose = FALSE)), 2000L)
  expect_refusal(read_fcs(folder, clean = list(debri = 1)), "'bead', 'debris'")
})

test_that("copies keep flagged events, with the reason", {
  copies <- write_fcs(folder, predict(model), withr::local_tempdir())
  stored <- read_fcs(copies, raw = TRUE, verbose = FALSE)
  expect_identical(stored$flag, as.integer(kinds$kind) - 1)
  expect_identical(stored$cluster < 0, kinds$kind != "cell")
})

test_that("an audit counts the flagged events, and draws the gates", {
  report <- audit(cells, model$labels, random_state = 1)
  expect_identical(report$flagged$n_dead, as.vector(table(kinds$sample, kinds$kind)[, "dead"]))
  for (source in list(cells, report)) {
    expect_identical(sum(plot_cleanup(source)$data$flagged), sum(plot_cleanup(cells)$data$flagged))
    expect_gt(sum(plot_cleanup(source)$data$flagged), 0)
    expect_identical(levels(plot_histograms(source)$data$panel)[1], "CD45 (5)")
  }
  page <- readLines(to_html(report, withr::local_tempfile(fileext = ".html")), encoding = "UTF-8")
  expect_match(page, "dead cells (Cisplatin above 5, as given)", fixed = TRUE, all = FALSE)
})
