blood <- simulate_cytometry(3000, n_samples = 6, random_state = 1)
sheet <- data.frame(
  sample = unique(blood$cells$sample), dose = c(0, 1, 0, 2, 0, 4), donor = rep(1:3, each = 2),
  condition = factor(c("before", "after"), c("before", "after"))
)
report <- audit(blood$cells, blood$truth, n_landmarks = 500, random_state = 0)

test_that("an audit has counts and medians by sample", {
  expect_equal(report$counts, unclass(table(cluster = blood$truth, sample = blood$cells$sample)))
  first <- report$sample_medians[1, ]
  chosen <- blood$cells$sample == first$sample & blood$truth %in% first$cluster
  expect_equal(first$CD3_median, median(blood$cells$CD3[chosen]), tolerance = 1e-6)
})

test_that("a comparison of medians is lm()'s, with a factor's first level as the reference", {
  result <- compare(report, "condition", paired_by = "donor", metadata = sheet)
  cluster <- names(which.max(rowSums(report$counts)))
  points <- result$samples[result$samples$cluster == cluster, ]
  fit <- lm(CD3_median ~ value + pair, points, weights = n_cells / (n_cells + 20))
  found <- result$markers[result$markers$cluster == cluster & result$markers$marker == "CD3", ]
  expect_equal(found$contrast, "after vs before")
  expect_equal(c(found$effect_low, found$effect_high), unname(confint(fit)["valueafter", ]))
  expect_equal(found$p_value, coef(summary(fit))["valueafter", 4])
  expect_equal(result$abundance$fdr, p.adjust(result$abundance$p_value, "BH"))
  expect_identical(as.data.frame(result), result$abundance)
  expect_output(print(result), "Tests of abundance: \\d+ of")
})

test_that("missing values and too few samples are reported", {
  sheet$condition[1] <- NA
  expect_warning(compare(report, "condition", metadata = sheet), "no value for 'condition'")
  expect_error(compare(report, "dose", reference = 4, metadata = sheet), "Too few samples")
})

test_that("the plot has a point for each sample", {
  result <- compare(report, "condition", "donor", metadata = sheet)
  cluster <- result$abundance$cluster[[2]]
  points <- ggplot2::layer_data(plot_comparison(result, cluster), 2)
  expect_setequal(points$y, report$samples$percent[report$samples$cluster == cluster])
  trend <- plot_comparison(compare(report, "dose", metadata = sheet), marker = "CD3")
  expect_setequal(ggplot2::layer_data(trend, 2)$x, sheet$dose)
})

test_that("an audit that was stored without medians gives a comparison of abundance", {
  stored <- report
  stored[c("sample_medians", "counts", "comparison", "metadata")] <- NULL
  result <- compare(stored, "condition", metadata = sheet)
  expect_equal(result$abundance, compare(report, "condition", metadata = sheet)$abundance)
  expect_equal(nrow(result$markers), 0)
})

test_that("a cohort's comparison can be made again, and is on its page", {
  folder <- withr::local_tempdir()
  simulate_fcs(folder, 3000, n_samples = 6, random_state = 1)
  sheet <- cbind(sheet[-1], file = paste0("simulated_", 1:6), sample = 1:6, note = c("x", NA))
  cohort <- run_cohort(
    folder,
    model = TOC(n_clusters = 5, random_state = 0), verbose = FALSE, metadata = sheet,
    compare = "condition", paired_by = "donor"
  )
  expect_equal(cohort$report$comparison, compare(cohort, "condition", "donor"))
  expect_equal(unique(cohort$report$comparison$abundance$contrast), "after vs before")
  page <- readLines(to_html(cohort, withr::local_tempfile(fileext = ".html")), warn = FALSE)
  expect_match(page, "after vs before", all = FALSE)
})
