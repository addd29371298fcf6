samples <- rep(c("a", "b"), 90)
lumped <- replace(as.character(groups), groups == "NK", "B")
sheet <- data.frame(file = c("b.fcs", "a.fcs"), sample = c("two", "one"), dose = c(0.5, NA))
sheet$condition <- c("ward", NA)
report <- audit(blobs, lumped, samples = samples, metadata = sheet, random_state = 1)

test_that("findings are under the user's labels, and are printed", {
  expect_identical(report$findings$kind, "lumped")
  expect_identical(as.character(report$findings$cluster), "B")
  expect_true(is.na(report$findings$other))
  expect_identical(nrow(report$merges), 0L)
  expect_output(print(report), "Cluster B looks like two populations")
})

test_that("a sheet reaches the tables and the page", {
  expect_identical(levels(report$samples$sample), c("one", "two"))
  expect_identical(report$metadata$dose, c(NA, 0.5))
  expect_identical(as.character(report$metadata$condition), c(NA, "ward"))
  page <- readLines(to_html(report, withr::local_tempfile(fileext = ".html")))
  expect_match(page, "looks like two populations", all = FALSE)
  expect_match(page, ">ward<", all = FALSE)
  expect_error(audit(blobs, lumped, samples = samples, metadata = sheet[1, ]), "no row for 'a'")
})
