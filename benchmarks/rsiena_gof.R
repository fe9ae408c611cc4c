# RSiena's simulations and goodness of fit for the Glasgow co-evolution model at given values (see checking.py).
suppressPackageStartupMessages({library(RSiena); library(jsonlite)})
request <- fromJSON(file("stdin"))
cpu <- function(job) sum(system.time(job)[c("user.self", "sys.self")])

invisible(capture.output(suppressMessages({
  data <- sienaDataCreate(
    friends = sienaDependent(aperm(request$friends, c(2, 3, 1))),
    smoke = sienaDependent(request$smoke, "behavior"),
    sex = coCovar(request$sex))
  effects <- getEffects(data)
  argument <- ifelse(effects$interaction1 == "", "", paste0("(", effects$interaction1, ")"))
  labels <- paste0(effects$name, ": ",
                   ifelse(effects$basicRate, paste("rate", effects$period), paste0(effects$shortName, argument)))
  labels[!effects$basicRate & effects$type != "eval"] <- ""
  rows <- match(names(request$params), labels)
  effects$include <- seq_along(labels) %in% rows
  effects$initialValue[rows] <- unlist(request$params)
  algorithm <- sienaAlgorithmCreate(projname = NULL, nsub = 0, n3 = request$nsim, cond = FALSE, simOnly = TRUE, seed = 1)
  simulating <- cpu(
    fit <- siena07(algorithm, data = data, effects = effects, returnDeps = TRUE, batch = TRUE, silent = TRUE))
  counting <- cpu({
    for (count in c(OutdegreeDistribution, IndegreeDistribution, TriadCensus)) sienaGOF(fit, count, varName = "friends")
    sienaGOF(fit, BehaviorDistribution, varName = "smoke")
    sienaGOF(fit, RSiena:::egoAlterCombi, varName = c("friends", "smoke"))
  })
})))
cat("\n", toJSON(list(simulating = simulating, counting = counting), auto_unbox = TRUE), "\n", sep = "")
