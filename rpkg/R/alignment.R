#' Remove the differences between batches
#'
#' Corrects marker values population by population. The most typical batch stays as it is, and the
#' others are moved onto it. Batches may differ in composition, and a population that only one of
#' them has stays apart.
#'
#' @inheritParams inputs
#' @param cells Transformed values: a data frame, a matrix or a container. See [inputs]. State
#'   markers are aligned too.
#' @param batch Each cell's batch. For a container, the name of a column will do, as for the next
#'   two.
#' @param condition The groups whose differences must be kept. Cells are compared only with cells of
#'   their own condition. Batches that no condition or control links are not moved onto each other,
#'   and a warning names them.
#' @param control `TRUE` for the cells of a sample that was run in several batches or, if there are
#'   several such samples, its name. A batch that has one is aligned by it alone.
#' @param key For a container, the name of the new assay, layer or reduced dimension.
#' @return `cells`, with aligned values. A table from [read_fcs()] keeps its recipe, which gains the
#'   alignment: a model that is fitted on it aligns the files that it labels. A container keeps its
#'   values, and gains the aligned ones under `key`.
#' @examples
#' day <- rep(1:2, 75)
#' aligned <- align_batches(iris[1:4] + (day == 2) / 2, day)
#' aggregate(aligned, list(day = day), mean)
#' @export
align_batches <- function(cells, batch, condition = NULL, control = NULL, ..., key = "aligned") {
  data <- read_cells(without_marker_classes(cells, ...), ...)
  reply <- call_core(
    "align_batches",
    cells = data$parts, events = if (!is.null(attr(cells, "recipe"))) event_parts(data$ids$events),
    batch = label_parts(batch, "batch", data),
    condition = label_parts(condition, "condition", data),
    control = label_parts(control, "control", data)
  )
  values <- reply$values
  colnames(values) <- unlist(data$parts$markers)
  if (is_container(cells)) {
    return(with_values(cells, `rownames<-`(values, colnames(cells)), data$source, key))
  }
  if (length(dim(cells)) != 2) {
    return(replace(cells, TRUE, values))
  }
  is_whole <- ncol(values) == ncol(cells) && is.null(list(...)$markers)
  columns <- if (is_whole) TRUE else colnames(values)
  cells[, columns] <- if (is.data.frame(cells)) as.data.frame(values) else values
  if (!is.null(attr(cells, "recipe"))) {
    attr(cells, "recipe") <- new_recipe(reply$recipe)
    attr(cells, "fingerprint") <- reply$fingerprint
  }
  cells
}

# CATALYST's classes would leave the state markers out.
without_marker_classes <- function(x, ...) {
  if (is_container(x) && !is_seurat(x) && is.null(list(...)$dimred)) {
    classes <- SummarizedExperiment::rowData(x)[["marker_class"]]
    if (!is.null(classes)) {
      SummarizedExperiment::rowData(x)$marker_class <- ifelse(classes %in% "none", "none", "type")
    }
  }
  x
}

# `values` has a row per cell, and goes beside those of `source`, whose other features it takes.
with_values <- function(x, values, source, key) {
  if (!is.null(source$dimred) && is_seurat(x)) {
    x[[key]] <- SeuratObject::CreateDimReducObject(
      `colnames<-`(values, paste0("aligned_", seq_len(ncol(values)))),
      assay = SeuratObject::DefaultAssay(x[[source$dimred]]), key = "aligned_"
    )
  } else if (!is.null(source$dimred)) {
    SingleCellExperiment::reducedDim(x, key) <- values
  } else if (is_seurat(x)) {
    assay <- methods::as(x[[source$assay]], "Assay5") # an older one has no room for a layer
    SeuratObject::LayerData(assay, key) <- t(values)
    suppressWarnings(x[[source$assay]] <- assay)
  } else {
    whole <- as.matrix(SummarizedExperiment::assay(x, source$assay %||% 1))
    whole[colnames(values) %||% TRUE, ] <- t(values)
    SummarizedExperiment::assay(x, key) <- whole
  }
  x
}
