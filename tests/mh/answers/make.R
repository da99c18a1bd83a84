# Simulates sample.csv, and stores R's answers for it in answers.json. Run it in this folder: Rscript make.R
suppressMessages({library(DescTools); library(survey); library(jsonlite)})
set.seed(1)

# Two booklets share b1 to b8 and the three-point p1. b1 has large DIF, and `trial` is a field-test item.
n <- 900
d <- data.frame(booklet = rep(1:2, n / 2), school = sample(60, n, TRUE), focal = rbinom(n, 1, 0.4))
d$other <- rbinom(n, 1, 0.3 + 0.3 * d$focal)
d$zone <- (d$school + 1) %/% 2
d$half <- d$school %% 2
d$weight <- round(exp(rnorm(n, 3, 0.4)), 1)
ability <- rnorm(n) + rnorm(60, 0, 0.4)[d$school] - 0.5 * d$focal
d$outside <- round(2 * (ability + rnorm(n, 0, 0.5)))
binary <- c(paste0("b", 1:12), "trial")
for (item in binary) d[[item]] <- rbinom(n, 1, plogis(ability + rnorm(1, 0, 0.7) - 1.4 * d$focal * (item == "b1")))
d$p1 <- rbinom(n, 3, plogis(0.8 * ability + 0.1 * d$focal))
d[d$booklet == 1, c("b11", "b12")] <- NA
d[d$booklet == 2, c("b9", "b10")] <- NA
d[d$booklet == 1 & runif(n) < 0.25, "b10"] <- NA
d$trial[runif(n) < 0.3] <- NA
d$focal[1:15] <- NA
d$other[16:40] <- NA
write.csv(d, "sample.csv", row.names = FALSE, na = "", quote = FALSE)

items <- c(binary, "p1")
operational <- setdiff(items, "trial")
d$form <- paste(d$booklet, is.na(d$b10))
total <- function(used) rowSums(d[used], na.rm = TRUE)
by_quantile <- function(count) function(score) ave(score, d$form, FUN = function(s) {
  findInterval(s, quantile(s, seq_len(count - 1) / count), left.open = TRUE)
})

# One row for each person who answered the item, with their stratum.
people <- function(item, used = operational, level = identity, stratum = NULL, keep = TRUE) {
  score <- total(union(used, item))
  if (is.null(stratum)) stratum <- paste(d$form, level(score))
  rows <- cbind(d[1:8], y = d[[item]], score, stratum, form = d$form, row = seq_len(n))
  rows[keep & !is.na(rows$y) & !is.na(rows$focal), ]
}
cross <- function(p) {
  counts <- table(p$focal, factor(p$y, max(p$y):0), p$stratum)
  counts[, , apply(counts, 3, function(t) all(rowSums(t) > 0))] * 1
}
matched <- function(p) setNames(as.list(rowSums(cross(p))), c("matched_reference", "matched_focal"))
effects <- function(p, w = rep(1, nrow(p))) {
  top <- bottom <- difference <- size <- 0
  for (s in split(seq_len(nrow(p)), p$stratum)) {
    r <- s[p$focal[s] == 0]; f <- s[p$focal[s] == 1]
    if (sum(w[r]) == 0 || sum(w[f]) == 0) next
    for (k in seq_len(max(p$y))) {
      top <- top + sum(w[r][p$y[r] >= k]) * sum(w[f][p$y[f] < k]) / sum(w[s])
      bottom <- bottom + sum(w[r][p$y[r] < k]) * sum(w[f][p$y[f] >= k]) / sum(w[s])
    }
    difference <- difference + sum(w[f]) * (weighted.mean(p$y[f], w[f]) - weighted.mean(p$y[r], w[r]))
    size <- size + sum(w[f])
  }
  c(-2.35 * log(top / bottom), difference / size)
}
main <- function(p) {
  found <- list(n_reference = sum(p$focal == 0), n_focal = sum(p$focal == 1), score_difference = effects(p)[2])
  found$smd <- found$score_difference / sd(p$y)
  if (max(p$y) > 1) {
    # Mantel's test is the score test of the conditional logistic regression of the group on the item.
    strata <- survival::strata
    fit <- survival::coxph(survival::Surv(rep(1, nrow(p)), focal) ~ y + strata(stratum), p, ties = "exact")
    return(c(found, delta = effects(p)[1], chi2 = fit$score, p = pchisq(fit$score, 1, lower.tail = FALSE)))
  }
  test <- mantelhaen.test(cross(p))
  bounds <- -2.35 * log(test$conf.int)
  c(found, odds_ratio = unname(test$estimate), delta = -2.35 * log(unname(test$estimate)),
    se = (bounds[1] - bounds[2]) / 2 / qnorm(0.975), delta_low = bounds[2], delta_high = bounds[1],
    chi2 = unname(test$statistic), p = test$p.value)
}
diagnostics <- function(p) {
  p$x <- ave(p$score, p$form, FUN = function(s) (s - mean(s)) / sqrt(mean((s - mean(s))^2)))
  # The adjacent-category model is a Poisson model with an intercept for each form, total and group.
  cells <- aggregate(list(n = rep(1, nrow(p))), p[c("form", "x", "focal")], sum)
  long <- merge(cells[1:3], data.frame(k = 0:max(p$y)))
  long$count <- mapply(function(form, x, focal, k) sum(p$form == form & p$x == x & p$focal == focal & p$y == k),
                       long$form, long$x, long$focal, long$k)
  own <- model.matrix(~ 0 + g, list(g = factor(c(long$form, "none"))))[seq_len(nrow(long)), unique(paste0("g", long$form)), drop = FALSE]
  base <- cbind(model.matrix(~ 0 + factor(paste(long$form, long$x, long$focal))),
                do.call(cbind, lapply(seq_len(max(p$y)), function(k) own * (long$k == k))))
  terms <- list(NULL, own * long$k * long$x, long$k * long$focal, long$k * long$focal * long$x)
  deviance <- sapply(1:4, function(m) {
    glm.fit(do.call(cbind, c(list(base), terms[1:m])), long$count, family = poisson(),
            control = list(epsilon = 1e-12, maxit = 100))$deviance
  })
  null <- -2 * sum(log(ave(p$y, p$form, p$y, FUN = length) / ave(p$y, p$form, FUN = length)))
  r2 <- (1 - exp((deviance - deviance[1]) / nrow(p))) / (1 - exp(-null / nrow(p)))
  chi2 <- -diff(deviance)[2:3]
  if (max(p$y) == 1 && ncol(own) == 1) {
    stopifnot(all.equal(chi2, anova(glm(y ~ score * focal, binomial, p))$Deviance[3:4], tolerance = 1e-6))
  }
  found <- list(logistic_uniform_chi2 = chi2[1], logistic_nonuniform_chi2 = chi2[2],
                logistic_uniform_p = pchisq(chi2[1], 1, lower.tail = FALSE),
                logistic_nonuniform_p = pchisq(chi2[2], 1, lower.tail = FALSE),
                logistic_uniform_r2 = diff(r2)[2], logistic_nonuniform_r2 = diff(r2)[3])
  if (max(p$y) > 1) return(found)
  counts <- cross(p)
  counts <- counts[, , apply(counts, 3, function(t) all(colSums(t) > 0))]
  c(found, breslow_day_p = unname(BreslowDayTest(counts, correct = TRUE)$p.value))
}
replicated <- function(multipliers, scale) function(p) {
  design <- svrepdesign(data = p, weights = ~weight, repweights = multipliers[p$row, ], combined.weights = FALSE,
                        type = "other", scale = scale, rscales = 1, mse = TRUE)
  found <- withReplicates(design, function(w, data) effects(data, w))
  list(delta = coef(found)[1], se = SE(found)[1], score_difference = coef(found)[2], score_difference_se = SE(found)[2])
}
# Each person's influence on delta, by numerical differentiation, with the correction for small strata.
linearized <- function(ids) function(p) {
  cell <- paste(p$stratum, p$focal, p$y)
  slope <- sapply(split(seq_len(nrow(p)), cell), function(s) {
    step <- 1e-3 * (seq_len(nrow(p)) == s[1])
    (effects(p, p$weight + step)[1] - effects(p, p$weight - step)[1]) / 2e-3
  })
  size <- ave(p$y, p$stratum, FUN = length)
  d$influence <- 0
  d$influence[p$row] <- slope[cell] * sqrt(size / pmax(size - 1, 1))
  list(delta = effects(p, p$weight)[1], se = c(SE(svytotal(~influence, svydesign(ids, weights = ~weight, data = d)))))
}

each <- function(statistic, ..., of = items) sapply(of, function(item) statistic(people(item, ...)), simplify = FALSE)
doubled <- function(half) sapply(1:30, function(zone) ifelse(d$zone == zone, 2 * (d$half == half), 1))
signs <- hadamard(30)[, 1 + d$zone] == rep(d$half, each = 32)
few <- c("b2", "b10", "trial", "p1")
lacking <- c("b7", "b8")  # From the focal group's forms, in the case `shared`
answers <- list(
  fay_multipliers = 0.5 + signs[, match(1:60, d$school)],
  thin = each(main),
  refined = each(main, used = setdiff(operational, "b1")),
  shared = each(function(p) c(main(p), matched(p)), used = setdiff(operational, lacking), of = setdiff(items, lacking)),
  quartiles = each(main, level = by_quantile(4), of = operational),
  deciles = each(main, level = by_quantile(10), of = operational),
  two_adjacent = each(main, level = function(score) score %/% 2),
  four_adjacent = each(main, level = function(score) score %/% 4),
  outside = each(main, stratum = paste(d$booklet, d$outside)),
  naep = sapply(items, function(item) {
    main(people(item, stratum = paste(d$booklet, total(union(operational, item)))))
  }, simplify = FALSE),
  controlled = each(function(p) {
    p$stratum <- paste(p$stratum, p$other)
    found <- main(p)
    c(found[intersect(names(found), c("delta", "se", "p", "smd"))], unmatched = nrow(p) - sum(cross(p)))
  }, keep = !is.na(d$other)),
  diagnostics = each(diagnostics),
  jackknife_full = each(replicated(cbind(doubled(1), doubled(0)), 0.5), of = few),
  jackknife_half = each(replicated(doubled(1), 1), of = few),
  fay = each(replicated(t(0.5 + signs), 1 / (32 * 0.25)), of = few),
  cluster = each(linearized(~school), of = few),
  weights = each(linearized(~1), of = few)
)
cases <- sapply(answers, function(case) toJSON(case, digits = 12, auto_unbox = TRUE))
writeLines(paste0("{\n", paste0('"', names(cases), '": ', cases, collapse = ",\n"), "\n}"), "answers.json")
