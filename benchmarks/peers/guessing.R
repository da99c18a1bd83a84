# One two-group 3PL fit by R's mirt, with its defaults and no SEs: the groups share slopes and asymptotes, and
# the first items are anchors. Arguments: a CSV file whose g1 is the group, and the number of anchors.
suppressMessages(library(mirt))
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1])
scores <- data[grep("^i", names(data))]
held <- c(names(scores)[seq_len(as.integer(arguments[2]))], "slopes", "free_means", "free_var")
model <- mirt.model(sprintf(
  "F = 1-%1$d\nCONSTRAINB = (%2$d-%1$d, g)\nPRIOR[0] = (1-%1$d, g, norm, -1.516, 1), (1-%1$d, a1, norm, 1.3, 1)",
  ncol(scores), as.integer(arguments[2]) + 1
))

seconds <- system.time(
  fit <- multipleGroup(scores, model, factor(data$g1), itemtype = "3PL", invariance = held, verbose = FALSE)
)[["elapsed"]]
easiness <- sapply(coef(fit, simplify = TRUE), function(group) group$items[, "d"])
answer <- list(seconds = seconds, estimate = unname(easiness[, "1"] - easiness[, "0"]))
cat(jsonlite::toJSON(answer, auto_unbox = TRUE, digits = NA), "\n")
