halved <- replace(as.character(groups), which(groups == "T" & blobs[, "CD45"] > 0), "<b>T2</b>")
report <- audit(blobs, halved, groups, rep(c("a", "b"), 90), random_state = 1)
drawn <- function(picture, layer = 1) ggplot2::layer_data(picture, layer)

test_that("an audit's tables are under the user's labels", {
  expect_identical(as.character(report$cells$cluster), halved)
  expect_identical(row.names(report$cells), rownames(blobs))
  expect_identical(row.names(report$clusters), c("<b>T2</b>", "B", "NK", "T"))
  expect_identical(as.character(report$clusters["T", "rival"]), "<b>T2</b>")
  expect_equal(report$medians["B", ], apply(blobs[groups == "B", ], 2, median))
  expect_identical(sum(report$samples$n_cells), 180L)
  expect_identical(report$populations[levels(groups), "n_cells"], c(90L, 60L, 30L))
  expect_false("CD3_median" %in% names(summary(report)))
  expect_output(print(report), "Audit of 180 cells")
})

test_that("cells with no label keep their rows", {
  cells <- audit(blobs, replace(codes, 1:2, c(NA, -1)))$cells
  expect_identical(as.character(cells$cluster[1:3]), c(NA, "-1", "1"))
  expect_identical(cells$confidence[1:2], c(NA_real_, NA_real_))
  expect_identical(is.na(cells$state), 1:180 <= 2)
})

test_that("the page is written from plain data, and labels stay text", {
  path <- withr::local_tempfile(fileext = ".html")
  expect_silent(to_html(unserialize(serialize(report, NULL)), path, title = "Blood"))
  page <- paste(readLines(path, warn = FALSE), collapse = "")
  expect_match(page, "&lt;b&gt;T2&lt;/b&gt;", fixed = TRUE)
  expect_no_match(page, "<b>T2", fixed = TRUE)
  expect_silent(to_html(audit(blobs[, 1], rep(1, 180)), path))
})

test_that("the plots show the audit's numbers", {
  shown <- plot_heatmap(report, scale = FALSE)$data
  expect_identical(nrow(shown), length(report$medians))
  expect_equal(
    shown$value, report$medians[cbind(as.character(shown$row), as.character(shown$column))]
  )
  expect_identical(range(plot_heatmap(report)$data$value), c(0, 1))
  expect_equal(plot_overlap(report)$data$value, c(report$overlap))
  expect_identical(nrow(drawn(plot_overlap(report), 2)), 2L)
  expect_equal(max(drawn(plot_states(report))$xmax), 100)
  expect_identical(drawn(plot_gap(report))$xintercept, 4)
  expect_identical(plot_abundance(report, TRUE)$data$value, report$samples$percent_confident)
  expect_refusal(plot_abundance(audit(blobs, groups)), "no samples")
  expect_refusal(plot_heatmap(fit_blobs()), "must be the result of audit()")
})

test_that("ranges and calibration reach the tables and the plots", {
  samples <- report$samples
  expect_true(all(samples$percent_low <= samples$percent & samples$percent <= samples$percent_high))
  shown <- plot_abundance_ranges(report)$data
  expect_identical(shown$high[seq_len(nrow(samples))], samples$percent_high)
  expect_identical(nrow(drawn(plot_abundance_ranges(report))), nrow(shown))
  judged <- audit(blobs, halved, truth = groups)
  expect_equal(sum(judged$calibration$n_cells), 180)
  expect_identical(drawn(plot_reliability(judged), 3)$y, judged$calibration$share_right)
  expect_refusal(plot_abundance_ranges(judged), "no ranges")
  expect_refusal(plot_reliability(audit(blobs, groups)), "no calibration")
})

test_that("a scatter puts each cell's result at its place, in any order", {
  points <- plot_scatter(blobs[180:81, ], report, "CD3", "CD19")$data
  expect_identical(points$x, unname(blobs[180:81, "CD3"][points$row]))
  expect_identical(as.character(points$value), halved[180:81][points$row])
  expect_identical(plot_scatter(blobs, report, 2, 1)$labels$x, "CD19")
  expect_refusal(plot_scatter(unname(blobs)[-1, ], report), "180 rows, but X has 179")
  expect_refusal(plot_scatter(blobs, report, 0, 1), "columns 1 to 4")
})

test_that("a scatter leaves out the cells that an embedding did not place", {
  places <- blobs[, 1:2]
  places[1:100, ] <- NA
  for (X in list(places, unname(places))) {
    picture <- plot_scatter(X, report)
    expect_identical(picture$data$x, unname(places[picture$data$row, 1]))
    expect_identical(as.character(picture$data$value), halved[picture$data$row])
    expect_match(picture$labels$caption, "no coordinates: 100")
  }
  places[150, 2] <- NA
  expect_refusal(plot_scatter(places, report), "in row 150")
})

test_that("every plot draws", {
  withr::local_pdf(NULL)
  model <- fit_blobs()
  results <- list(
    model, report, choose_k(blobs, 1:6, B = 5, random_state = 1), OverlapIndex(blobs, groups),
    ClusterScore(groups, halved), cake(blobs, list(groups, halved))
  )
  pictures <- c(
    lapply(results, plot), list(plot_heatmap(report), plot_abundance(report)),
    lapply(c("cluster", "state", "confidence"), function(by) plot_scatter(blobs, model, color = by))
  )
  for (picture in pictures) {
    expect_silent(print(picture))
  }
})
