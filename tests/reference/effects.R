# R's values for profile limits, Firth's method, robust errors, other families, matched sets and 2x2 tables.
source("tests/reference/common.R")
suppressMessages({ library(splines); library(car); library(logistf); library(sandwich); library(survival); library(epitools) })
d <- cohorts$medium; small <- cohorts$small

block <- function(estimate, error, limits, p) Filter(length, lapply(
  list(estimate = estimate, std_error = error, conf_low = limits[, 1], conf_high = limits[, 2], p_value = p), unname))
wald <- function(fit, v = vcov(fit), df = Inf) {
  b <- coef(fit); se <- sqrt(diag(v)); block(b, se, b + outer(se, qt(c(.025, .975), df)), 2 * pt(-abs(b / se), df))
}
fitted_as <- function(f, data, family = binomial, ...) glm(as.formula(f), family, data, control = tight, ...)
add_glm <- function(data, f, options, tidy, ...) add("glm", data, f, options, list(tidy = tidy, ...))

# confint() interpolates its profile, so the limits are also solved for exactly.
for (case in list(list("medium", "died ~ age + site + smoker", "binomial"), list("small", "died ~ age + smoker", "binomial"),
                  list("small", "smoker ~ site * arm - site:arm + log(crp)", "binomial"), list("medium", "stay ~ arm + age", "poisson"))) {
  fit <- fitted_as(case[[2]], cohorts[[case[[1]]]], case[[3]]); x <- model.matrix(fit); rough <- suppressMessages(confint(fit))
  rise <- function(j, value) glm.fit(x[, -j, drop = FALSE], fit$y, offset = value * x[, j], family = fit$family, control = tight)$deviance - deviance(fit)
  exact <- t(sapply(seq_len(ncol(x)), function(j) sapply(rough[j, ], function(near)
    uniroot(function(v) rise(j, v) - qchisq(.95, 1), near + c(-.1, .1) * sqrt(vcov(fit)[j, j]), tol = 1e-13)$root)))
  stopifnot(max(abs(exact - rough) / sqrt(diag(vcov(fit)))) < 0.01)
  p <- sapply(seq_len(ncol(x)), function(j) pchisq(rise(j, 0), 1, lower.tail = FALSE))
  add_glm(case[[1]], case[[2]], list(ci = "profile", family = case[[3]]), block(coef(fit), NULL, exact, p))
}

firth <- function(f, data) logistf(as.formula(f), data, control = logistf.control(maxit = 2000, lconv = 1e-13, gconv = 1e-11, xconv = 1e-11),
                                   plcontrol = logistpl.control(maxit = 5000, lconv = 1e-11, xconv = 1e-11))
for (case in list(c("medium", "died ~ age + site + smoker"), c("small", "died ~ age + rhythm"),
                  c("small", "I(age > 60) ~ log(sbp) + I(sbp_later > 130)"), c("cleveland", "cad ~ age + sex * cp"))) {
  fit <- firth(case[2], cohorts[[case[1]]])
  add_glm(case[1], case[2], list(method = "firth"), block(coef(fit), sqrt(diag(vcov(fit))), confint(fit), fit$prob))
}
tested <- drop1(firth("died ~ age + rhythm + rare", small), data = small)
add("anova", "small", "died ~ age + rhythm + rare", list(method = "firth"), list(statistic = unname(tested[, 1]), p_value = unname(tested[, 3])))

f <- "died ~ age + site + smoker"; fit <- fitted_as(f, d)
for (type in c("HC0", "HC1", "HC2", "HC3")) add_glm("medium", f, list(robust = type), wald(fit, vcovHC(fit, type)))
add_glm("medium", f, list(cluster = "ward"), wald(fit, vcovCL(fit, ~ward)))
robust <- Anova(fit, test.statistic = "Wald", vcov. = vcovHC(fit, "HC0"))
add("anova", "medium", f, list(robust = TRUE), list(statistic = robust$Chisq, p_value = robust$`Pr(>Chisq)`))
new <- predict(fit, d[1:8, ], se.fit = TRUE)
add("predict", "medium", f, list(), block(plogis(new$fit), NULL, plogis(new$fit + outer(new$se.fit, qnorm(c(.025, .975)))), NULL))

families <- list(
  list("sbp ~ age + arm * site", "gaussian", "identity"), list("sbp ~ age + arm", "gaussian", "log"),
  list("stay ~ age + site + offset(log(years))", "poisson", "log"), list("stay ~ age + site + offset(log(years))", "quasipoisson", "log"),
  list("died ~ arm + offset(log(years))", "poisson", "log"), list("stay ~ arm + smoker", "poisson", "identity"),
  list("died ~ age + site", "binomial", "probit"), list("died ~ age + site", "binomial", "cloglog"),
  list("died ~ smoker + site", "binomial", "log"), list("died ~ smoker + site", "binomial", "identity"))
for (case in families) {
  fit <- fitted_as(case[[1]], d, do.call(case[[2]], list(link = case[[3]]))); scaled <- case[[2]] %in% c("gaussian", "quasipoisson")
  options <- list(family = case[[2]], link = case[[3]])
  add_glm("medium", case[[1]], options, wald(fit, df = if (scaled) fit$df.residual else Inf),
          glance = list(deviance = deviance(fit), null_deviance = fit$null.deviance, aic = AIC(fit)), predict = unname(fitted(fit)[1:8]))
  if (scaled) { a <- head(Anova(fit, test.statistic = "F"), -1); if (!grepl("\\*", case[[1]])) add("anova", "medium", case[[1]], options, list(statistic = a$`F value`, p_value = a$`Pr(>F)`)) }
}

for (f in c("died ~ age * arm + site", "died ~ bmi + smoker * site")) {
  a <- Anova(fitted_as(f, d)); add("anova", "medium", f, list(), list(statistic = a$`LR Chisq`, df = a$Df, p_value = a$`Pr(>Chisq)`))
}
f <- "died ~ ns(age, 3) + site + bmi"; fit <- fitted_as(f, d); line <- fitted_as("died ~ age + site + bmi", d)
x <- model.matrix(delete.response(terms(fit)), data.frame(age = c(45, 58, 75, 60), site = factor("east", levels(d$site)), bmi = 25))
contrast <- sweep(x[1:3, ], 2, x[4, ]); b <- c(contrast %*% coef(fit)); se <- sqrt(diag(contrast %*% vcov(fit) %*% t(contrast)))
add("curve", "medium", f, list(), c(block(exp(b), NULL, exp(b + outer(se, qnorm(c(.025, .975)))), NULL),
    list(p_nonlinear = anova(line, fit, test = "LRT")[2, 5], p_overall = Anova(fit)[1, 3])))
f <- "died ~ age + sbp + site + rhythm"; fit <- fitted_as(f, d)
groups <- cut(fitted(fit), quantile(fitted(fit), 0:10 / 10), include.lowest = TRUE); e <- tapply(fitted(fit), groups, sum); n <- table(groups)
add("check_model", "medium", f, list(), list(vif = unname(vif(fit)[, 1]), influence = max(cooks.distance(fit)),
    calibration = sum((tapply(fit$y, groups, sum) - e)^2 / (e * (1 - e / n)))))

for (case in list(c("medium", "ward"), c("small", "ward"), c("medium", "site"))) {
  fit <- clogit(as.formula(sprintf("died ~ age + smoker + arm + strata(%s)", case[2])), cohorts[[case[1]]], eps = 1e-12, toler.chol = 1e-13)
  add_glm(case[1], "died ~ age + smoker + arm", list(strata = case[2]), wald(fit), glance = list(log_lik = fit$loglik[2]))
}

ratios <- function(w, keep) lapply(list(estimate = exp(w$estimate), conf_low = exp(w$conf_low), conf_high = exp(w$conf_high), p_value = w$p_value), `[`, keep)
f <- "died ~ age + smoker + site"; fit <- fitted_as(f, d, poisson)
add("adjusted", "medium", f, list(measure = "RR"), ratios(wald(fit, sandwich(fit)), -1))
standardised <- function(fit, exposed, unexposed) {
  parts <- lapply(list(exposed, unexposed), function(new) { x <- model.matrix(delete.response(terms(fit)), new); p <- c(plogis(x %*% coef(fit))); list(mean(p), colMeans(x * p * (1 - p))) })
  g <- parts[[1]][[2]] - parts[[2]][[2]]; c(parts[[1]][[1]] - parts[[2]][[1]], sqrt(c(g %*% vcov(fit) %*% g)))
}
f <- "died ~ age * smoker + I(age^2)"; fit <- fitted_as(f, d)
rd <- rbind(standardised(fit, transform(d, age = age + 10), d), standardised(fit, transform(d, smoker = 1), transform(d, smoker = 0)))
add("adjusted", "medium", f, list(measure = "RD", per = list(age = 10)), block(rd[, 1], NULL, rd[, 1] + outer(rd[, 2], qnorm(c(.025, .975))), NULL))

each <- lapply(split(d, d$site), function(part) as.data.frame(ratios(wald(fitted_as("died ~ smoker + age", part)), 2)))
add("subgroups", "medium", "died ~ smoker + age", list(by = "site"), c(as.list(do.call(rbind, each)), list(
  p_interaction = anova(fitted_as("died ~ smoker + age * site", d), fitted_as("died ~ (smoker + age) * site", d), test = "LRT")[2, 5])))

for (data in c("small", "medium")) {
  e <- cohorts[[data]]; counts <- table(e$smoker, e$died)
  add("two_by_two", data, "died ~ smoker", list(rd_ci = "wald"), list(
    odds_ratio = unname(oddsratio.wald(counts)$measure[2, ]), risk_ratio = unname(riskratio.wald(counts)$measure[2, ]),
    risk_exposed = c(counts[2, 2] / sum(counts[2, ]), prop.test(counts[2, 2], sum(counts[2, ]), correct = FALSE)$conf.int),
    risk_difference = c(diff(prop.table(counts, 1)[, 2])[[1]], prop.test(counts[2:1, 2:1], correct = FALSE)$conf.int)))
  for (correct in c(TRUE, FALSE)) {
    m <- mantelhaen.test(e$smoker, e$died, e$site, correct = correct)
    add("mantelhaen_test", data, "died ~ smoker | site", list(correct = correct), list(odds_ratio = unname(c(m$estimate, m$conf.int, m$statistic, 1, m$p.value))))
  }
}
save_cases("effects")
