test_that("clear groups decide k in silence", {
  choice <- expect_silent(choose_k(blobs, 1:8, B = 5, random_state = 1))
  expect_true(choice$decided)
  expect_output(print(choice), "k = 3 (rule", fixed = TRUE)
})

test_that("a gap without a peak warns, and the result says so", {
  set.seed(1)
  skewed <- matrix(rexp(3000), ncol = 3)^3
  expect_warning(choice <- choose_k(skewed, B = 5, random_state = 1), "gap does not decide")
  expect_false(choice$decided)
  expect_output(print(choice), "undecided")
})
