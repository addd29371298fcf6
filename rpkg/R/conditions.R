fail <- function(...) {
  stop(new_error(list(list(kind = "text", text = paste0(...)))))
}

# A condition keeps the `parts` of its message, so that a handler need not match its text.
new_error <- function(parts) {
  errorCondition(spell_message(parts), parts = parts, class = "clustertrust_error")
}

new_warning <- function(parts) {
  warningCondition(spell_message(parts), parts = parts, class = "clustertrust_warning")
}

spell_message <- function(parts) {
  paste(vapply(parts, spell_part, ""), collapse = "")
}

spell_part <- function(part) {
  switch(part$kind,
    text = part$text,
    position = spell_value(part$index),
    value = spell_value(part$value),
    option = paste0(part$name, if ("value" %in% names(part)) paste(" =", spell_value(part$value)))
  )
}

# A value as it would be typed. A symbol stands for code that is spelled already.
spell_value <- function(x) {
  if (is.null(x)) {
    "NULL"
  } else if (is.name(x)) {
    as.character(x)
  } else if (is.list(x) || length(x) > 1) {
    entries <- vapply(x, spell_value, "")
    if (!is.null(names(x))) {
      entries <- paste(names(x), "=", entries)
    }
    paste0(if (is.null(names(x)) && length(x)) "c(" else "list(", toString(entries), ")")
  } else if (is.character(x)) {
    encodeString(x, quote = "'")
  } else {
    format(x, digits = 15, scientific = 8, decimal.mark = ".")
  }
}

# Python calls this while it works, so it must signal no condition: see defer_conditions().
show_notice <- function(parts) {
  cat(spell_message(from_python(parts)), "\n", sep = "", file = stderr())
}
