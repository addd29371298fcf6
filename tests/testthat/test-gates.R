test_that("a workspace gives each event its gate, and a cohort learns them", {
  folder <- simulated_folder()
  bridge()
  skip_if_not(reticulate::py_module_available("flowkit"))
  workspace <- test_path("one-gate.wsp")
  gates <- read_gates(workspace, folder)
  stored <- read_fcs(folder, raw = TRUE, verbose = FALSE)
  expected <- ifelse(stored$CD3 >= 20, "T", "ungated")
  expect_identical(as.list(gates[EVENT_COLUMNS]), as.list(stored)[EVENT_COLUMNS])
  expect_identical(gates$gate, factor(replace(expected, stored$sample != "simulated_1", NA)))
  cohort <- run_cohort(folder, gates = workspace, populations = "T", verbose = FALSE)
  expect_identical(levels(cohort$samples$cluster), c("T", "ungated"))
})

test_that("a workspace must be a path", {
  expect_refusal(read_gates(3, "cohort"), "workspace must be")
  expect_refusal(run_cohort("cohort", gates = 3), "gates must be")
})
