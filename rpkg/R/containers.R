is_seurat <- function(x) {
  isS4(x) && methods::is(x, "Seurat")
}

is_container <- function(x) {
  is_seurat(x) || (isS4(x) && methods::is(x, "SummarizedExperiment"))
}

container_data <- function(x, choice) {
  if (!is.null(choice$dimred) && any(c("assay", "layer") %in% names(choice))) {
    fail("Choose either an assay or a dimred, not both.")
  }
  choice <- c(choice[names(choice) != "fitted_source"], same_place(x, choice$fitted_source))
  data <- if (is_seurat(x)) seurat_data(x, choice) else experiment_data(x, choice)
  data$source$is_seurat <- is_seurat(x)
  c(data, list(is_transposed = is.null(data$source$dimred), names = colnames(x)))
}

experiment_data <- function(x, choice) {
  if (!is.null(choice$layer)) {
    fail("layer applies only to a Seurat object. Choose an assay.")
  }
  assays <- SummarizedExperiment::assayNames(x)
  classes <- SummarizedExperiment::rowData(x)[["marker_class"]]
  dimreds <- dimred_names(x)
  is_cytometry <- "exprs" %in% assays || !is.null(classes)
  dimred <- choice$dimred %||% if (!is_cytometry) default_dimred(dimreds, choice)
  if (!is.null(dimred)) {
    check_choice(dimred, "dimred", dimreds)
    values <- SingleCellExperiment::reducedDim(x, dimred)
    source <- list(dimred = dimred, axes = digest_axes(attr(values, "rotation")))
    return(list(values = values, markers = choice$markers, source = source))
  }
  assay <- choice$assay %||% default_assay(x, assays)
  position <- if (is.null(assay)) 1 else match(check_choice(assay, "assay", assays), assays)
  values <- SummarizedExperiment::assay(x, position)
  markers <- choice$markers %||% type_markers(rownames(x), classes)
  list(values = values, markers = markers, source = list(assay = assay))
}

# As the core's digest_axes, which compares them. Results keep these in place of the loadings.
digest_axes <- function(loadings) {
  if (is.matrix(loadings) && length(loadings)) unname(colSums(loadings^3))
}

# Where `x` keeps the values that a model was fitted on, maybe in another kind of container.
same_place <- function(x, source) {
  if (!is.null(source$dimred)) {
    plain <- function(names) tolower(sub("^X_", "", names))
    found <- dimred_names(x)
    alike <- c(intersect(source$dimred, found), found[plain(found) == plain(source$dimred)])
    return(list(dimred = c(alike, source$dimred)[1]))
  }
  if (identical(source$is_seurat, is_seurat(x))) {
    return(source[intersect(c("assay", "layer"), names(source))])
  }
  name <- source$layer %||% source$assay
  if (!is_seurat(x) && isTRUE(name %in% SummarizedExperiment::assayNames(x))) list(assay = name)
}

dimred_names <- function(x) {
  if (is_seurat(x)) {
    return(SeuratObject::Reductions(x))
  }
  if (methods::is(x, "SingleCellExperiment")) SingleCellExperiment::reducedDimNames(x)
}

# The values, once the core has found them in the model's space and has named any components.
in_fitted_space <- function(data, model) {
  values <- data$values
  if (is.null(data$source) || is.null(model$source)) {
    return(values)
  }
  components <- if (!data$is_transposed) colnames(values)
  matched <- call_core(
    "match_space",
    new = space_parts(data$source), fitted = space_parts(model$source),
    found = verbatim(as.list(components)), markers = verbatim(as.list(model$markers))
  )
  if (length(components)) {
    colnames(values) <- matched
  }
  values
}

# A source is an AnnData's if it does not say whether it is Seurat's.
space_parts <- function(source) {
  if (is.null(source)) {
    return(NULL)
  }
  in_r <- if (isTRUE(source$is_seurat)) "Seurat" else "SummarizedExperiment"
  parts(
    "space",
    container = if (is.null(source$is_seurat)) "AnnData" else in_r, assay = source$assay,
    layer = source$layer, dimred = source$dimred, axes = as.list(source$axes)
  )
}

source_of <- function(space) {
  if (!is.null(space)) {
    is_seurat <- if (space$container != "AnnData") space$container == "Seurat"
    Filter(length, c(space[c("assay", "layer", "dimred", "axes")], list(is_seurat = is_seurat)))
  }
}

default_dimred <- function(dimreds, choice) {
  is_pca <- tolower(dimreds) == "pca"
  if (!length(choice) && any(is_pca)) dimreds[is_pca][1]
}

default_assay <- function(x, assays) {
  if (length(usual <- intersect(c("exprs", "logcounts"), assays))) {
    return(usual[1])
  }
  if (length(SummarizedExperiment::assays(x)) != 1 || identical(assays, "counts")) {
    fail(
      "X has no assay 'exprs' or 'logcounts'. Transform the counts first, or choose with assay = ",
      "from: ", name_list(assays), "."
    )
  }
  assays
}

type_markers <- function(features, classes) {
  if (is.null(classes)) {
    return(NULL)
  }
  if (!any(classes %in% "type") || is.null(features)) {
    fail("X's marker_class has no named marker of the class 'type'. Choose some with markers =.")
  }
  features[classes %in% "type"]
}

seurat_data <- function(x, choice) {
  dimreds <- dimred_names(x)
  dimred <- choice$dimred %||% default_dimred(dimreds, choice)
  if (!is.null(dimred)) {
    values <- SeuratObject::Embeddings(x, check_choice(dimred, "dimred", dimreds))
    source <- list(dimred = dimred, axes = digest_axes(SeuratObject::Loadings(x[[dimred]])))
  } else {
    assay <- choice$assay %||% SeuratObject::DefaultAssay(x)
    check_choice(assay, "assay", SeuratObject::Assays(x))
    layers <- SeuratObject::Layers(x[[assay]])
    if (is.null(choice$layer) && !"data" %in% layers) {
      fail(
        "The assay '", assay, "' has no layer 'data'. Normalize it and join its layers, or choose ",
        "with layer = from: ", name_list(layers), "."
      )
    }
    source <- list(assay = assay, layer = check_choice(choice$layer %||% "data", "layer", layers))
    values <- seurat_layer(x[[assay]], source$layer)
  }
  values <- in_cell_order(values, colnames(x), is_transposed = is.null(dimred))
  list(values = values, markers = choice$markers, source = source)
}

# Until an assay of Seurat 3 or 4 is normalized, its data is a copy of its counts.
seurat_layer <- function(assay, layer) {
  values <- SeuratObject::LayerData(assay, layer)
  may_be_raw <- layer == "data" && "counts" %in% SeuratObject::Layers(assay)
  if (may_be_raw && identical(values, SeuratObject::LayerData(assay, "counts"))) {
    fail(
      "The layer 'data' is a copy of 'counts'. Normalize it, or pass layer = \"counts\" to use ",
      "the values as they are."
    )
  }
  values
}

# A Seurat layer or reduction may hold only some of the cells, and in its own order.
in_cell_order <- function(values, cells, is_transposed) {
  found <- if (is_transposed) colnames(values) else rownames(values)
  if (identical(found, cells)) {
    return(values)
  }
  if (!all(cells %in% found)) {
    fail(
      "The chosen data holds ", count(length(found)), " of X's ", count(length(cells)), " cells. ",
      "Join its layers, or subset X."
    )
  }
  if (is_transposed) values[, cells, drop = FALSE] else values[cells, , drop = FALSE]
}

cell_metadata <- function(x) {
  if (is_seurat(x)) x[[]] else SummarizedExperiment::colData(x)
}

# The result itself, or the container that the cells came in, with the result inside.
deliver <- function(result, cells, key, columns = as.data.frame(result), settings = NULL) {
  x <- cells$container
  if (is.null(x)) {
    return(result)
  }
  columns <- lapply(columns, unname)
  names(columns) <- paste(key, names(columns), sep = "_")
  store <- stored_results(x)
  for (name in union(store[[key]]$columns, names(columns))) {
    if (name %in% c(names(columns), names(cell_metadata(x)))) {
      x[[name]] <- columns[[name]]
    }
  }
  store[[key]] <- list(
    result = result, columns = names(columns), source = cells$source, markers = cells$markers,
    settings = settings %||% result$settings
  )
  if (is_seurat(x)) {
    methods::slot(x, "misc")$clustertrust <- store
  } else {
    S4Vectors::metadata(x)$clustertrust <- store
  }
  x
}

stored_results <- function(x) {
  (if (is_seurat(x)) SeuratObject::Misc(x) else S4Vectors::metadata(x))[["clustertrust"]]
}

# The result that a container stands for, where a function needs one of a given kind.
default_result <- function(x, key, maker) {
  stored_results(x)[[key]]$result %||% fail(
    "The container holds no result under the key '", key, "'. Keep the one that ", maker,
    " returns or, for another key, pass stored_result(x, key)."
  )
}

#' The result stored in a container
#'
#' A function that adds columns to a container also stores its whole result there, in
#' `metadata(x)$clustertrust` or Seurat's `Misc(x)$clustertrust`, beside its settings and the data
#' that it read. The result describes the cells of that call, even if you subset the container.
#'
#' @param x A SummarizedExperiment, SingleCellExperiment or Seurat object.
#' @param key The `key` of the call, such as `"toc"`, `"audit"` or `"cake"`.
#' @return What that call would have returned for a matrix.
#' @examplesIf requireNamespace("SingleCellExperiment", quietly = TRUE)
#' sce <- SingleCellExperiment::SingleCellExperiment(list(exprs = t(iris[1:4])))
#' sce <- TOC(sce, 3)
#' table(sce$toc_cluster, sce$toc_state)
#' stored_result(sce)
#' @export
stored_result <- function(x, key = "toc") {
  if (!is_container(x)) {
    fail("x must be a SummarizedExperiment or a Seurat object, not ", describe(x), ".")
  }
  store <- stored_results(x)
  if (is.null(store)) {
    fail("x holds no result of clustertrust. Keep the container that a function returns.")
  }
  store[[check_choice(key, "key", names(store))]]$result
}
