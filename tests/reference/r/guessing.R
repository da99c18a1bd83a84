# Three-parameter items beside partial credit ones, by multipleGroup under difpipe's priors. Made with mirt 1.46.1.
# A prior is set in the reference group alone, so that a tied parameter has it once. mirt cannot state
# difpipe's N(0, 4^2) prior on slope x impact + effect, so that one is left out.
suppressMessages(library(mirt))
source("r/common.R")

set.seed(17)
people <- 5000
g1 <- rep(0:1, c(2800, 2200))
ability <- rnorm(people, -0.7 * g1, 1 + 0.1 * g1)
slope <- c(1.5, 1.2, 1.8, 1.4, 1.1, 1.6, 2.0, 1.3, 1.7, 1.0, 1.4, 1.5)
intercept <- c(0.5, -0.3, 0, 1.0, 1.4, -0.6, 0.3, -0.2, 0.8, 0.1, -0.5, 1.8)
effect <- c(0, 0, 0, 0, -0.6, 0.5, 0, 0, -0.4, 0, 0, 0)
asymptote <- rep(c(0.15, 0.2, 0.25), 4)
binary <- sapply(1:12, function(j) {
  rbinom(people, 1, asymptote[j] + (1 - asymptote[j]) * plogis(slope[j] * ability + intercept[j] + effect[j] * g1))
})
partial <- sapply(c(0, -0.3), function(shift) {
  odds <- exp(outer(0.9 * ability + shift * g1, 0:2) + rep(c(0, 0.5, 0), each = people))
  apply(odds, 1, function(each) sample(0:2, 1, prob = each))
})
data <- setNames(data.frame(binary, partial, g1), c(sprintf("i%02d", 1:14), "g1"))
write.csv(data, "data/guessing.csv", row.names = FALSE, quote = FALSE)

scores <- data[item_names(data)]
group <- factor(g1, 0:1, c("a_reference", "b_focal"))
types <- rep(c("3PL", "gpcmIRT"), c(12, 2))

two_groups <- function(anchors) {
  values <- multipleGroup(scores, 1, group, itemtype = types, pars = "values")
  focal <- values$group == "b_focal"
  shifted <- values$item %in% setdiff(names(scores), anchors)
  values$est[focal & (values$name %in% c("MEAN_1", "COV_11") | (values$name == "c" & shifted))] <- TRUE
  values$value[values$name == "a1"] <- 1.3
  values$value[values$name == "g"] <- 0.2
  for (prior in list(list("a1", 1.3, 1), list("d", 0, 4), list("g", qlogis(0.18), 1))) {
    rows <- !focal & values$name == prior[[1]] & values$item %in% names(scores)[1:12]
    values[rows, c("prior.type", "prior_1", "prior_2")] <- list("norm", prior[[2]], prior[[3]])
  }
  tied <- grepl("^(a1|g|b[1-9])$", values$name) | (values$name == "d" & !shifted)
  fit <- multipleGroup(
    scores, 1, group, itemtype = types, pars = values,
    constrain = unname(split(values$parnum[tied], paste(values$item, values$name)[tied])),
    SE = TRUE, TOL = 1e-6, quadpts = 41, verbose = FALSE, technical = list(NCYCLES = 5000)
  )
  stopifnot(extract.mirt(fit, "converged"))
  fit
}

# A binary item's effect is the difference of its two intercepts, and a partial credit item's is the focal c.
effects_of <- function(fit, items) {
  values <- mod2values(fit)
  do.call(rbind, lapply(items, function(item) {
    rows <- values[values$item == item & values$name %in% c("d", "c") & values$est, ]
    weights <- ifelse(rows$group == "b_focal", 1, -1)
    names <- paste0(rows$name, ".", rows$parnum)
    se <- sqrt(drop(weights %*% vcov(fit)[names, names] %*% weights))
    data.frame(item, variable = "g1", estimate = sum(weights * rows$value), se, anchor = item %in% GIVEN_ANCHORS)
  }))
}

fit <- two_groups(GIVEN_ANCHORS)
freed <- lapply(GIVEN_ANCHORS[1:2], function(item) effects_of(two_groups(setdiff(GIVEN_ANCHORS, item)), item))
effects <- do.call(rbind, c(freed, list(effects_of(fit, setdiff(names(scores), GIVEN_ANCHORS)))))
write_answers(list(guessing = effects), "mirt_guessing")
focal <- coef(fit, printSE = TRUE)$b_focal$GroupPars
spread <- sqrt(focal[1, "COV_11"])
impact <- data.frame(
  variable = "g1", mean_difference = focal[1, "MEAN_1"], mean_se = focal[2, "MEAN_1"],
  spread_ratio = spread, spread_se = focal[2, "COV_11"] / (2 * spread)
)
write_answers(list(guessing = impact), "mirt_guessing_impact")
