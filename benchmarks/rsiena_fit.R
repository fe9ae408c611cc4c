# One siena07 run with default settings, on a model given as JSON on standard input (see rsiena.py).
suppressPackageStartupMessages({library(RSiena); library(jsonlite)})
request <- fromJSON(file("stdin"), simplifyVector = FALSE)
numbers <- function(x) array(as.numeric(unlist(lapply(x$values, function(v) if (is.null(v)) NA else v))), unlist(x$shape))

group_data <- function(group) {
  sets <- list(Actors = sienaNodeSet(group$actors, "Actors"))
  if (group$alters > 0) sets$Alters <- sienaNodeSet(group$alters, "Alters")
  variables <- lapply(group$variables, function(x) {
    values <- numbers(x)
    set <- if (isTRUE(x$second_mode)) "Alters" else "Actors"
    switch(x$kind,
      network = sienaDependent(values),
      two_mode = sienaDependent(values, "bipartite", c("Actors", "Alters")),
      behaviour = sienaDependent(values, "behavior"),
      attribute = if (ncol(values) == 1) coCovar(values[, 1], nodeSet = set) else varCovar(values, nodeSet = set),
      dyad = if (dim(values)[3] == 1) coDyadCovar(values[, , 1]) else varDyadCovar(values))
  })
  if (length(group$present)) variables$present <- sienaCompositionChange(lapply(group$present, unlist))
  do.call(sienaDataCreate, c(variables, list(nodeSets = unname(sets))))
}

invisible(capture.output(suppressMessages({
  groups <- lapply(request$groups, group_data)
  data <- if (length(groups) == 1) groups[[1]] else sienaGroupCreate(groups)
  effects <- getEffects(data)
  effects$include[!effects$basicRate] <- FALSE
  for (e in request$effects) {
    row <- which(effects$name == e$variable & effects$shortName == e$name & effects$type == e$type &
                 effects$interaction1 == e$first & effects$interaction2 == e$second)[1]
    if (is.na(row)) stop("RSiena has no ", e$name, " for ", e$variable)
    effects$include[row] <- TRUE
    if (!is.null(e$p)) effects$parm[row] <- e$p
  }
  options <- lapply(request$options, unlist)
  algorithm <- do.call(sienaAlgorithmCreate, c(list(projname = NULL), options))
  seconds <- system.time(
    fit <- try(siena07(algorithm, data = data, effects = effects, batch = TRUE, silent = TRUE), silent = TRUE))
})))
answer <- list(seconds = seconds[["user.self"]] + seconds[["sys.self"]])
if (!inherits(fit, "try-error")) answer <- c(answer, list(ratio = fit$tconv.max[1], params = fit$theta, se = fit$se, n = fit$n))
cat("\n", toJSON(answer, auto_unbox = TRUE, digits = 8, na = "null", null = "null"), "\n", sep = "")
