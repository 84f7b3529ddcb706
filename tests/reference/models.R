# R's values for formulas and regression models.
source("tests/reference/common.R")
suppressMessages({ library(splines); library(car) })
rcs <- function(x, k) unname(unclass(rms::rcs(x, k))[, ])

wald <- function(fit) {
  table <- summary(fit)$coefficients; limits <- confint.default(fit)
  # R stops wherever a separated coefficient has drifted to; its huge error gives it away.
  drifting <- table[, 2] > 1e4; table[drifting, ] <- NA; limits[drifting, ] <- NA
  lapply(list(estimate = table[, 1], std_error = table[, 2], conf_low = limits[, 1], conf_high = limits[, 2], p_value = table[, 4]), unname)
}
formulas <- list(
  cleveland = c("cad ~ age + sex + cp + thalach + exang + oldpeak", "cad ~ .", "cad ~ . - fbs - chol", "cad ~ ns(age, 3) + sex * cp",
                "cad ~ ns(oldpeak, 4)", "cad ~ relevel(cp, ref = \"asymptomatic\") + log(chol)"),
  small = c("died ~ age", "died ~ arm + bmi"),
  medium = c("died ~ 1", "died ~ age + I(age^2)", "died ~ age * arm + site", "died ~ arm * site", "died ~ arm:site - 1", "died ~ age:site",
             "died ~ site/age", "died ~ 0 + site + arm", "died ~ (age + smoker + arm)^2", "died ~ smoker:rare", "died ~ arm + arm:site",
             "died ~ age * arm * smoker - age:arm:smoker", "died ~ scale(bmi) + log(crp) + sqrt(stay)", "died ~ poly(age, 3) + bmi",
             "died ~ poly(age, 2, raw = TRUE)", "died ~ ns(bmi, df = 3) * arm", "died ~ ns(age, knots = c(55, 65), Boundary.knots = c(45, 75))",
             "died ~ cut(age, c(0, 55, 65, Inf))", "died ~ cut(bmi, c(20, 25, 30, 35), right = FALSE)", "died ~ cut(age, 3)",
             "died ~ factor(smoker) + offset(log(years))", "died ~ I(age > 65 & bmi < 30) + I(sbp / 10 - 2 * stay)",
             "died ~ I(site %in% c(\"east\", \"west\")) + log(crp, 2)", "I(stay > 8) ~ ifelse(bmi > 30, 1, 0) + pmin(crp, 10)",
             "died ~ I(-age^2 / 100) + I(crp - mean(crp))", "died ~ `age` + is.na(bmi)")
)
for (data in names(formulas)) for (f in formulas[[data]]) {
  d <- cohorts[[data]]; fit <- glm(as.formula(f), binomial, d, control = tight)
  whole <- list(n = nobs(fit), deviance = deviance(fit), null_deviance = fit$null.deviance, aic = AIC(fit), bic = BIC(fit), df_residual = fit$df.residual)
  # R would take the mean and the breaks afresh from the new rows; cardiostat keeps those of the fit.
  new <- if (grepl("mean|cut\\(age, 3", f)) fitted(fit)[1:8] else predict(fit, d[1:8, ], type = "response")
  add("glm", data, f, list(), list(term = I(names(coef(fit))), tidy = wald(fit), glance = whole, predict = unname(new)))
}
for (data in c("small", "medium")) for (f in c("died ~ rcs(age, 3)", "died ~ rcs(sbp, 4)")) {
  fit <- glm(as.formula(f), binomial, cohorts[[data]], control = tight)
  add("glm", data, f, list(), list(tidy = wald(fit)))
}

for (case in list(c("cleveland", "cad ~ age + sex + thal + ca"), c("medium", "died ~ bmi + site + smoker + rhythm"))) {
  f <- as.formula(case[2]); d <- na.omit(cohorts[[case[1]]][all.vars(f)]); full <- glm(f, binomial, d, control = tight)
  singles <- lapply(all.vars(f)[-1], function(v) glm(reformulate(v, all.vars(f)[1]), binomial, d, control = tight))
  ratios <- function(fit) { w <- wald(fit); data.frame(estimate = exp(w$estimate), conf_low = exp(w$conf_low), conf_high = exp(w$conf_high), p_value = w$p_value)[-1, ] }
  global <- function(fit) { a <- Anova(fit); a[a$Df > 1, "Pr(>Chisq)"] }
  add("table2", case[1], case[2], list(), list(
    crude = c(as.list(do.call(rbind, lapply(singles, ratios))), list(global = unlist(lapply(singles, global)))),
    adjusted = c(as.list(ratios(full)), list(global = global(full)))
  ))
}
save_cases("models")
