# R's values for the tests, effect sizes, Table 1 and rankings.
source("tests/reference/common.R")
suppressMessages({ library(effectsize); library(pROC) })

from_test <- function(t) {
  estimate <- if (length(t$estimate) == 2) -diff(t$estimate) else t$estimate
  Filter(length, lapply(list(
    estimate = estimate, conf_low = t$conf.int[1], conf_high = t$conf.int[2], statistic = t$statistic,
    df = t$parameter[1], df_denominator = if (length(t$parameter) > 1) t$parameter[2], p_value = t$p.value
  ), unname))
}
from_effect <- function(e) list(estimate = e[[1]], conf_low = e$CI_low, conf_high = e$CI_high)
in_r <- function(options) setNames(options, gsub("_", ".", names(options)))
sides <- list(list(), list(alternative = "less"), list(alternative = "greater", conf_level = .9))

two_groups <- list(cleveland = c("age ~ cad", "oldpeak ~ sex"), small = c("sbp ~ arm", "stay ~ smoker", "bmi ~ arm"),
                   medium = c("sbp ~ arm", "crp ~ rare", "stay ~ arm"))
for (data in names(two_groups)) for (f in two_groups[[data]]) {
  run <- function(fun, options, ...) do.call(fun, c(list(as.formula(f), data = cohorts[[data]], ...), options))
  for (o in c(sides, list(list(var_equal = TRUE), list(mu = 1.5)))) add("t_test", data, f, o, from_test(run(t.test, in_r(o))))
  for (o in c(sides, list(list(correct = FALSE), list(exact = FALSE), list(mu = 1.5))))
    add("wilcox_test", data, f, o, from_test(run(wilcox.test, in_r(o), conf.int = TRUE, tol.root = 1e-11)))
  for (o in list(list(), list(pooled_sd = FALSE), list(mu = 1.5))) for (fun in c("cohens_d", "hedges_g"))
    add(fun, data, f, o, from_effect(run(fun, o, verbose = FALSE)))
}

for (data in c("small", "medium")) {
  d <- cohorts[[data]]
  for (f in c("Pair(sbp, sbp_later) ~ 1", "Pair(stay, stay_later) ~ 1", "bmi ~ 1")) for (o in sides) {
    if (f == "bmi ~ 1") o$mu <- 26.03
    run <- function(fun, ...) do.call(fun, c(list(as.formula(f), data = d, ...), in_r(o)))
    add("t_test", data, f, o, from_test(run(t.test)))
    add("wilcox_test", data, f, o, from_test(run(wilcox.test, conf.int = TRUE, tol.root = 1e-11)))
    if (is.null(o$alternative)) for (fun in c("cohens_d", "hedges_g")) add(fun, data, f, o, from_effect(run(fun, verbose = FALSE)))
  }
  for (correct in c(TRUE, FALSE))
    add("mcnemar_test", data, "smoker ~ smoker_later", list(correct = correct), from_test(mcnemar.test(d$smoker, d$smoker_later, correct)))
  add("mcnemar_test", data, "site ~ site_later", list(), from_test(mcnemar.test(d$site, d$site_later)))
  add("chisq_test", data, "site ~ 1", list(p = c(.5, .25, .25)), from_test(chisq.test(table(d$site), p = c(.5, .25, .25))))
  for (f in c("sbp ~ site", "stay ~ site", "crp ~ arm")) {
    for (equal in c(TRUE, FALSE)) add("oneway_test", data, f, list(var_equal = equal), from_test(oneway.test(as.formula(f), d, var.equal = equal)))
    add("kruskal_test", data, f, list(), from_test(kruskal.test(as.formula(f), d)))
  }
  for (f in c("~ age + sbp", "~ age + crp", "~ stay + bmi")) for (method in c("pearson", "spearman", "kendall")) for (o in sides)
    add("cor_test", data, f, c(o, method = method), from_test(do.call(cor.test, c(list(as.formula(f), d, method = method), in_r(o)))))
}

crossed <- list(cleveland = c("sex ~ cad", "restecg ~ cad", "restecg ~ slope", "fbs ~ cad", "ca ~ fbs"),
                small = c("smoker ~ died", "rare ~ died", "rare ~ arm", "rhythm ~ site", "ward ~ arm"),
                medium = c("smoker ~ died", "rhythm ~ arm", "rhythm ~ site", "ward ~ rare"))
for (data in names(crossed)) for (f in crossed[[data]]) {
  counts <- table(cohorts[[data]][all.vars(as.formula(f))])
  for (correct in c(TRUE, FALSE)) add("chisq_test", data, f, list(correct = correct), from_test(chisq.test(counts, correct = correct)))
  for (o in if (all(dim(counts) == 2)) sides else list(list()))
    add("fisher_test", data, f, o, from_test(do.call(fisher.test, c(list(counts, workspace = 2e8), in_r(o)))))
  for (side in c("greater", "two.sided"))
    add("cramers_v", data, f, list(alternative = side), from_effect(cramers_v(counts, adjust = FALSE, alternative = side)))
}

# Table 1 by its stated rules. The SMD of a category is Yang and Dalton's matrix form.
pair_smd <- function(a, b) {
  if (!is.factor(a)) return(abs(mean(a) - mean(b)) / sqrt((var(a) + var(b)) / 2))
  p <- prop.table(table(a))[-1]; q <- prop.table(table(b))[-1]
  s <- (diag(p, length(p)) - tcrossprod(p) + diag(q, length(q)) - tcrossprod(q)) / 2
  e <- eigen(s); keep <- e$values > 1e-12
  sqrt(sum(crossprod(e$vectors[, keep, drop = FALSE], c(p - q))^2 / e$values[keep]))
}
for (data in c("small", "medium")) for (by in c("arm", "site")) for (v in c("sbp", "bmi", "crp", "stay", "smoker", "rare", "rhythm")) {
  d <- na.omit(cohorts[[data]][c(v, by)]); x <- d[[v]]; g <- d[[by]]; score <- as.numeric(g)
  ranked <- v %in% c("crp", "stay")
  if (v %in% c("smoker", "rare", "rhythm")) {
    x <- factor(x); counts <- table(x, g); chi <- chisq.test(counts, correct = FALSE)
    expected <- list(count = c(counts), percent = c(100 * prop.table(counts, 2)),
                     p_value = if (min(chi$expected) < 5) fisher.test(counts, workspace = 2e8)$p.value else chi$p.value)
    expected$p_trend <- if (nlevels(x) == 2) prop.trend.test(counts[2, ], colSums(counts))$p.value else
      pchisq((length(x) - 1) * summary(lm(score ~ x))$r.squared, nlevels(x) - 1, lower.tail = FALSE)
  } else if (ranked) {
    expected <- lapply(c(median = .5, q1 = .25, q3 = .75), function(p) unname(tapply(x, g, quantile, p)))
    expected$p_value <- if (nlevels(g) == 2) wilcox.test(x ~ g)$p.value else kruskal.test(x ~ g)$p.value
    expected$p_trend <- cor.test(x, score, method = "spearman", exact = FALSE)$p.value
  } else {
    line <- lm(x ~ score)
    expected <- list(mean = unname(tapply(x, g, mean)), sd = unname(tapply(x, g, sd)), p_value = oneway.test(x ~ g)$p.value,
                     p_trend = 2 * pt(-abs(coef(line)[[2]]) / sqrt(sandwich::vcovHC(line, "HC3")[2, 2]), line$df.residual))
  }
  expected$smd <- mean(combn(split(x, g), 2, function(pair) pair_smd(pair[[1]], pair[[2]])))
  add("table1", data, paste("~", v, "|", by), list(overall = FALSE, trend = TRUE, nonnormal = c("crp", "stay")), expected)
}

as_score <- function(estimate, limits, p) Filter(length, list(score = unname(estimate), conf_low = limits[1], conf_high = limits[2], p_value = p))
for (data in c("small", "medium")) for (v in c("age", "bmi", "stay", "smoker", "site")) {
  d <- na.omit(cohorts[[data]][c(v, "died")]); x <- d[[v]]; y <- d$died
  rank_case <- function(method, ...) add("rank_features", data, paste("died ~", v), list(method = method, bins = 4), as_score(...))
  bins <- if (is.factor(x) || v == "smoker") x else findInterval(x, unique(quantile(x, 1:3 / 4, type = 1)), left.open = TRUE)
  chi <- chisq.test(bins, y, correct = FALSE); shares <- prop.table(chi$observed)
  rank_case("chisq", chi$statistic, NULL, chi$p.value)
  rank_case("mutual_info", sum(shares * log(chi$observed / chi$expected), na.rm = TRUE), NULL, NULL)
  fit <- glm(y ~ if (is.factor(x)) x else scale(x), binomial, control = tight)
  if (is.factor(x)) {
    rank_case("spearman", sqrt(summary(lm(y ~ x))$r.squared), NULL, chi$p.value)
    rank_case("auc", as.numeric(auc(y, round(fitted(fit), 9), direction = "<", quiet = TRUE)), NULL, NULL)
    rank_case("logistic", sd(predict(fit)), NULL, anova(fit, test = "LRT")[2, "Pr(>Chi)"])
    next
  }
  t <- cor.test(x, y); rank_case("pearson", t$estimate, t$conf.int, t$p.value)
  t <- cor.test(x, y, method = "spearman"); rank_case("spearman", t$estimate, NULL, t$p.value)
  e <- cohens_d(x[y == 1], x[y == 0]); rank_case("cohens_d", e[[1]], c(e$CI_low, e$CI_high), t.test(x ~ y, var.equal = TRUE)$p.value)
  a <- as.numeric(ci.auc(roc(y, x, direction = "<", quiet = TRUE))); rank_case("auc", a[2], a[-2], wilcox.test(x ~ y)$p.value)
  rank_case("logistic", coef(fit)[2], unname(confint.default(fit)[2, ]), coef(summary(fit))[2, 4])
}

p <- c(.001, .04, NA, .03, .2, .04, .6, .011)
for (method in p.adjust.methods) add("p_adjust", NULL, NULL, list(p = p, method = method), p.adjust(p, method))
save_cases("tests")
