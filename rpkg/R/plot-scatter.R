MAX_TAGGED <- 50
MAX_TAG_LENGTH <- 3

#' The cells on two markers or an embedding
#'
#' Where cells share a pixel, one is drawn, at random, so a million cells draw quickly. Far outliers
#' are drawn at the edge, and cells with no cluster are grey. Cells that an embedding left `NA`, as
#' CATALYST's does, are not drawn.
#'
#' @inheritParams inputs
#' @param cells A model or an audit of the same cells, or a table from [predict.TOC()]. If both have
#'   row names or events, `X` may hold any of the cells, in any order. For a container, the `key` of
#'   its columns will do, such as `"toc"` or `"audit"`.
#' @param x,y The names or positions of two columns. By default, the two that `X` has, or else its
#'   first two principal components.
#' @param color `"cluster"`, `"state"` or `"confidence"`.
#' @return A ggplot.
#' @examples
#' blood <- simulate_cytometry(2000, random_state = 1)
#' model <- TOC(blood$cells, n_clusters = 8)
#' plot_scatter(blood$cells, model)
#' plot_scatter(blood$cells, model, "CD4", "CD45RA", color = "confidence")
#' @export
plot_scatter <- function(X, cells, x = NULL, y = NULL, color = "cluster", ...) {
  check_choice(color, "color", c("cluster", "state", "confidence"))
  data <- read_cells(X, ..., columns = two_columns(x, y))
  table <- assignments_of(data, cells)
  drawn <- call_core(
    "scatter",
    X = data$parts, states = factor_parts(table$state), clusters = factor_parts(table$cluster),
    most_tagged = MAX_TAGGED
  )
  points <- cbind(drawn$points, value = table[[color]][drawn$points$row])
  columns <- data$markers %||% paste("Column", c(x, y) %||% 1:2)
  titles <- if (data$n_markers == 2) columns else c("PC1", "PC2")
  notes <- c(
    if (drawn$n_moved) paste("Far outliers drawn at the edge:", count(drawn$n_moved)),
    if (drawn$n_unplaced) paste("Cells with no coordinates:", count(drawn$n_unplaced))
  )
  caption <- if (length(notes)) paste(notes, collapse = "\n")
  ggplot2::ggplot(points, ggplot2::aes(.data$x, .data$y, colour = .data$value)) +
    ggplot2::geom_point(size = min(max(80 / sqrt(nrow(points)), 0.4), 2), shape = 16) +
    ggplot2::labs(x = titles[1], y = titles[2], caption = caption) +
    plain_theme() +
    switch(color,
      cluster = cluster_layers(table$cluster, drawn$middles),
      state = list(state_scale("colour"), large_dots()),
      confidence = ggplot2::scale_colour_viridis_c(
        "Confidence",
        limits = 0:1, na.value = look()$missing_colour
      )
    )
}

two_columns <- function(x, y) {
  if (length(x) != length(y) || length(x) > 1 || is.character(x) != is.character(y)) {
    fail("x and y must be two names or two positions, or both be left out.")
  }
  c(x, y)
}

# The cluster, state and confidence of each cell of `data`.
assignments_of <- function(data, cells) {
  wanted <- c("cluster", "state", "confidence")
  if (!is.null(data$container) && is_string(cells)) {
    columns <- lapply(paste(cells, wanted, sep = "_"), from_metadata, "A column of cells", data)
    cells <- list2DF(stats::setNames(columns, wanted))
  }
  table <- if (is.list(cells)) as.data.frame(if (inherits(cells, "Cohort")) cells$report else cells)
  if (!all(wanted %in% names(table))) {
    fail("cells must be a model, an audit or a table with the columns ", name_list(wanted), ".")
  }
  table$cluster <- factor(table$cluster, setdiff(levels(as.factor(table$cluster)), "-1"))
  rows <- matching_rows(data, table)
  lapply(table[wanted], `[`, rows)
}

matching_rows <- function(data, table) {
  events <- if (all(EVENT_COLUMNS %in% names(table))) list2DF(as.list(table)[EVENT_COLUMNS])
  names <- frame_ids(table)$names
  if (!is.null(events) && !is.null(data$ids$events) && !identical(events, data$ids$events)) {
    rows <- match(do.call(paste, data$ids$events), do.call(paste, events))
  } else if (is.null(events) && !is.null(names) && !is.null(data$ids$names)) {
    rows <- match(data$ids$names, names)
  } else if (nrow(table) == data$n) {
    rows <- seq_len(data$n)
  } else {
    fail("cells has ", count(nrow(table)), " rows, but X has ", count(data$n), ".")
  }
  if (anyNA(rows)) {
    fail("X has cells that are not among those of cells, so their rows cannot be matched.")
  }
  rows
}

# Short names go on the clusters themselves, as no legend can tell forty colours apart.
cluster_layers <- function(clusters, middles) {
  names <- levels(clusters)
  colors <- ggplot2::scale_colour_manual(
    "Cluster",
    values = stats::setNames(rep_len(look()$cluster_colours, length(names)), names),
    breaks = names[sort(middles$code)], labels = short_names, na.value = look()$missing_colour
  )
  if (any(nchar(names) > MAX_TAG_LENGTH)) {
    return(list(colors, large_dots()))
  }
  middles$value <- names[middles$code]
  line <- ggplot2::aes(xend = .data$tag_x, yend = .data$tag_y)
  tag <- ggplot2::aes(.data$tag_x, .data$tag_y, label = .data$value)
  list(
    colors,
    ggplot2::geom_segment(line, middles, colour = "black", linewidth = 0.3),
    ggplot2::geom_label(tag, middles, size = 2.6, label.padding = ggplot2::unit(0.15, "lines")),
    ggplot2::geom_text(tag, middles, size = 2.6, colour = "black"),
    ggplot2::guides(colour = "none")
  )
}

large_dots <- function() {
  ggplot2::guides(colour = ggplot2::guide_legend(override.aes = list(size = 3)))
}
