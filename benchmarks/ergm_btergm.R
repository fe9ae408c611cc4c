# btergm's bootstrap at two numbers of replicates, on a job given as JSON on standard input (see ergm_fits.py).
suppressPackageStartupMessages({library(btergm); library(network); library(jsonlite)})
job <- fromJSON(file("stdin"))
data <- fromJSON(job$path, simplifyVector = FALSE)
actors <- data$networks$net$shape[[1]]
labelled <- function(cells) matrix(cells, actors, actors, byrow = TRUE, dimnames = rep(list(paste0("a", 1:actors)), 2))

net <- lapply(seq_along(data$networks$net$waves), function(wave) {
  ties <- labelled(0)
  ties[matrix(unlist(data$networks$net$waves[[wave]]), ncol = 3, byrow = TRUE)[, 1:2] + 1] <- 1
  directed <- data$networks$net$directed
  y <- network(if (directed) ties else pmax(ties, t(ties)), directed = directed)
  for (name in names(data$attributes)) {
    y %v% name <- sapply(data$attributes[[name]], function(values) values[[min(wave, length(values))]])
  }
  y
})
for (name in names(data$dyads)) {
  values <- data$dyads[[name]]
  changing <- is.list(values[[1]][[1]])
  assign(name, if (changing) lapply(values, function(x) labelled(unlist(x))) else labelled(unlist(values)))
}

# btergm finds a covariate as a variable, not by its name in quotes.
model <- as.formula(paste("net ~", gsub('edgecov\\("(\\w+)"\\)', "edgecov(\\1)", job$terms)))
set.seed(1)
invisible(btergm(model, R = 2, verbose = FALSE))  # loads and compiles what the timed runs use
seconds <- sapply(job$replicates, function(count) {
  time <- system.time(fit <<- btergm(model, R = count, verbose = FALSE))
  time[["user.self"]] + time[["sys.self"]]
})
cat("\n", toJSON(list(seconds = seconds, params = unname(coef(fit))), digits = 8), "\n", sep = "")
