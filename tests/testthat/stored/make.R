# How the files beside this one were made, with the package of commit 9a278b4, from simulated data.
# They stand for what users have stored, so never make them again with a later package.
library(clustertrust)
set.seed(1)

simulate_fcs("files", n_cells = 400, n_samples = 2, random_state = 1)
markers <- c("CD3", "CD4", "CD8", "CD19", "CD14", "CD56")
cells <- read_fcs("files", markers = markers, verbose = FALSE)
X <- as.matrix(cells[markers])
rownames(X) <- paste0("cell", seq_len(nrow(X)))

model <- TOC(cells, 5, random_state = 1)
gates <- factor(unname(model$labels), labels = c("a", "b", "c", "d", "e"))
runs <- kmeans_ensemble(X, 5, n_runs = 3)
unit <- pmin(pmax(X / 8, 0), 1)
results <- list(
  cells = cells, X = X, gates = gates, model = model,
  no_recipe = TOC(X, 5, random_state = 1),
  named = TOC(cells, y = replace(gates, -(1:200), NA), random_state = 1),
  refined = TOC(X, init = gates, random_state = 1),
  unfitted = TOC(n_clusters = 5, random_state = 1),
  audit = audit(cells, model$labels, truth = gates, runs = as.list(runs$labels_list)),
  plain_audit = audit(X, gates),
  cohort = run_cohort("files", model = TOC(n_clusters = 5), markers = markers, verbose = FALSE),
  overlap = OverlapIndex(X, gates, kmeans_k = 2),
  online = OverlapIndex(unit, gates, model_type = "Fuzzy"),
  runs = runs, cake = cake_with_consensus(X, runs), score = ClusterScore(gates, model$labels),
  choice = choose_k(X, 1:12, B = 3), gap = SundarTibshiraniGapStatistic(random_state = 1)
)
models <- results[c("model", "no_recipe", "named", "refined")]
results$answers <- list(
  predict = lapply(models, predict, X + 0.1), files = predict(model, "files"),
  cohort = predict(results$cohort, "files"), cut = cut(model, 3)$labels,
  overlap = predict(results$overlap, X + 0.1), state = to_state(results$overlap),
  online = partial_fit(results$online, unit[1:50, ] / 2, gates[1:50])$index
)
path <- save_model(model, tempfile())
results$model_file <- readBin(path, "raw", file.size(path))
saveRDS(results, "results.rds", compress = "xz")

sce <- SingleCellExperiment::SingleCellExperiment(list(exprs = t(X)))
sce <- audit(TOC(sce, 5, random_state = 1), "toc_cluster")
saveRDS(sce, "container.rds", compress = "xz")
