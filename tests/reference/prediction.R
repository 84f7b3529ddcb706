source("tests/reference/common.R")
suppressMessages({library(pROC); library(rms); library(pmsampsize)})

curve <- function(d, y, x) roc(d[[y]], d[[x]], direction = "<", quiet = TRUE)
for (case in list(
  c("cleveland", "cad", "oldpeak", "age"), c("cleveland", "cad", "chol", "trestbps"), c("small", "died", "age", "stay"),
  c("medium", "died", "smoker", "bmi"), c("medium", "rare", "crp", "sbp")
)) {
  d <- cohorts[[case[1]]]
  for (level in c(.95, .8)) for (x in case[3:4]) {
    add("roc", case[1], paste(case[2], "~", x), list(conf_level = level), as.numeric(ci.auc(curve(d, case[2], x), level))[c(2, 1, 3)])
  }
  d <- na.omit(d[case[-1]])
  for (side in c("two.sided", "less", "greater")) {
    test <- roc.test(curve(d, case[2], case[3]), curve(d, case[2], case[4]), alternative = side)
    add("roc_test", case[1], sprintf("%s ~ %s + %s", case[2], case[3], case[4]), list(alternative = side), list(
      estimate = -diff(unname(test$estimate)), statistic = unname(test$statistic), p_value = test$p.value,
      limits = if (side == "two.sided") as.numeric(test$conf.int)
    ))
  }
}

# rms draws each sample with sample(n, replace = TRUE), so the same seed gives us its samples, stored as counts.
for (case in list(
  list("cleveland", "cad ~ age + sex + cp + thalach + exang + oldpeak", 40), list("medium", "died ~ rcs(age, 4) + smoker * arm + bmi", 40)
)) {
  d <- cohorts[[case[[1]]]]
  fit <- lrm(as.formula(case[[2]]), d, x = TRUE, y = TRUE, eps = 1e-10)
  n <- length(fit$y)
  set.seed(11); found <- validate(fit, B = case[[3]], eps = 1e-10)
  set.seed(11); counts <- replicate(case[[3]], paste(tabulate(sample(n, replace = TRUE), n), collapse = ""))
  rows <- c(dxy = "Dxy", r2 = "R2", joint_intercept = "Intercept", calibration_slope = "Slope", brier = "B")
  add("validate", case[[1]], case[[2]], NULL, list(counts = counts, indices = lapply(rows, function(row) unname(found[row, 1:7]))))
}

d <- cohorts$cleveland
fit <- glm(cad ~ age + sex + cp + oldpeak, binomial, d[1:180, ], control = tight)
new <- transform(d[-(1:180), ], odds = predict(fit, d[-(1:180), ]))
wald <- function(model, term) unname(c(coef(model)[term], confint.default(model)[term, ]))
right <- function(rows) with(new[rows, ], c(mean((odds >= 0) == cad), prop.test(sum((odds >= 0) == cad), length(cad), correct = FALSE)$conf.int))
add("external", "cleveland", "cad ~ age + sex + cp + oldpeak", NULL, list(
  auc = as.numeric(ci.auc(curve(new, "cad", "odds")))[c(2, 1, 3)], brier = val.prob(plogis(new$odds), new$cad, pl = FALSE)[["Brier"]],
  calibration_slope = wald(glm(cad ~ odds, binomial, new, control = tight), 2),
  calibration_intercept = wald(glm(cad ~ offset(odds), binomial, new, control = tight), 1),
  sensitivity = right(new$cad == 1), specificity = right(new$cad == 0), ppv = right(new$odds >= 0), npv = right(new$odds < 0)
))

for (case in list(c(24, .174, .288), c(10, .05, .04), c(3, .5, .3), c(30, .3, .6), c(8, .01, .02), c(1, .4, .1))) for (kept in c(.9, .8)) {
  capture.output(found <- pmsampsize("b", csrsquared = case[3], parameters = case[1], prevalence = case[2], shrinkage = kept))
  add("sample_size", "", "", list(parameters = case[1], prevalence = case[2], r_squared = case[3], shrinkage = kept), unname(found$results_table[, 1]))
}
for (case in list(c(24, .174, .89), c(12, .1, .75))) {
  capture.output(found <- pmsampsize("b", cstatistic = case[3], parameters = case[1], prevalence = case[2]))
  add("sample_size_auc", "", "", list(parameters = case[1], prevalence = case[2], auc = case[3]), found$sample_size)
}
save_cases("prediction")
