source("tests/reference/common.R")
suppressMessages({library(survey); library(survival); library(mice); library(splines)})

# A stratified sample of clusters, with tied follow-up times and gaps.
set.seed(3)
d <- within(cohorts$medium[c("arm", "site", "smoker", "age", "crp", "bmi", "sbp", "rhythm", "stay", "died")], {
  region <- rep(c("a", "b", "c", "d"), each = 60)
  clinic <- sample(6, 240, TRUE)
  w <- round(rlnorm(240, 4, .6), 2)
  days <- ceiling(rexp(240, exp((age - 60) / 20 + .5 * smoker)) * 15)
  rhythm[sample(240, 30)] <- NA
})
write.csv(d, "tests/reference/simulated_survey.csv", row.names = FALSE, quote = FALSE)
wald <- function(fit, table = coef(summary(fit))) list(
  estimate = unname(coef(fit)), std_error = unname(sqrt(diag(vcov(fit)))), conf_low = unname(confint(fit)[, 1]),
  conf_high = unname(confint(fit)[, 2]), p_value = unname(table[, ncol(table)])
)
exact <- coxph.control(eps = 1e-12, toler.chol = 1e-14, iter.max = 100)

for (formula in c("age + smoker + site", "ns(age, 3) + arm * smoker + bmi", "age + rhythm + strata(region)", "age + strata(region, arm) + offset(smoker / 2)")) {
  formula <- paste("Surv(days, died) ~", formula)
  for (ties in c("efron", "breslow")) {
    fit <- coxph(as.formula(formula), d, ties = ties, control = exact)
    add("coxph", "survey", formula, list(ties = ties), c(wald(fit), list(log_lik = fit$loglik[2], bic = BIC(fit), zph = unname(cox.zph(fit)$table[, 1]))))
  }
  add("coxph", "survey", formula, list(robust = TRUE), wald(coxph(as.formula(formula), d, robust = TRUE, control = exact)))
  add("coxph", "survey", formula, list(cluster = "clinic"), wald(coxph(as.formula(formula), d, cluster = clinic, control = exact)))
}
for (right in c("1", "arm", "rhythm", "arm + smoker")) {
  formula <- paste("Surv(days, died) ~", right)
  fit <- survfit(as.formula(formula), d); steps <- summary(fit); middle <- quantile(fit, .5)
  add("survfit", "survey", formula, NULL, list(
    time = steps$time, n_risk = steps$n.risk, estimate = steps$surv, conf_low = steps$lower, conf_high = steps$upper,
    medians = unname(unlist(middle)), statistic = if (right != "1") survdiff(as.formula(formula), d)$chisq
  ))
}
add("survdiff", "survey", "Surv(days, died) ~ site + strata(region)", NULL, survdiff(Surv(days, died) ~ site + strata(region), d)$chisq)
add("incidence_rate", "survey", "Surv(days, died) ~ site", NULL, unname(unlist(lapply(split(d, d$site), function(own) {
  with(poisson.test(sum(own$died), sum(own$days)), 1000 * c(estimate, conf.int))
}))))

for (options in list(list(weights = "w"), list(weights = "w", strata = "region"), list(weights = "w", strata = "region", psu = "clinic"))) {
  whole <- svydesign(if (is.null(options$psu)) ~1 else ~clinic, strata = if (!is.null(options$strata)) ~region, weights = ~w, data = d, nest = TRUE)
  for (left_out in c("age < 0", "age < 66")) {
    design <- subset(whole, !eval(str2lang(left_out))); about <- list(design = options, exclude = left_out)
    for (model in list(c("died ~ age + site + bmi", "binomial"), c("sbp ~ age + site", "gaussian"), c("stay ~ site + arm", "poisson"))) {
      fit <- svyglm(as.formula(model[1]), design, family = sub("^([bp])", "quasi\\1", model[2]), control = tight)
      add("svyglm", "survey", model[1], c(about, family = model[2]), c(wald(fit), site = as.numeric(regTermTest(fit, ~site)$p)))
    }
    capture.output(found <- wald(svycoxph(Surv(days, died) ~ age + site, design, control = exact)))
    add("svycoxph", "survey", "Surv(days, died) ~ age + site", about, found)
    add("svytable", "survey", "", about, list(
      mean = unname(coef(svymean(~bmi, design, na.rm = TRUE))), sd = sqrt(as.numeric(svyvar(~bmi, design, na.rm = TRUE))),
      quartiles = unname(coef(svyquantile(~crp, design, c(.5, .25, .75)))), percent = 100 * unname(coef(svymean(~site, design))),
      t = as.numeric(svyttest(sbp ~ arm, design)$p.value), f = as.numeric(regTermTest(svyglm(sbp ~ site, design), ~site)$p),
      ranks = as.numeric(svyranktest(crp ~ arm, design)$p.value), ranks_3 = as.numeric(svyranktest(crp ~ site, design)$p.value),
      chisq = unname(svychisq(~site + arm, design)$p.value), chisq_2 = unname(svychisq(~smoker + arm, design)$p.value)
    ))
  }
}

imputed <- mice(d[setdiff(names(d), c("region", "clinic", "w"))], m = 6, seed = 1, printFlag = FALSE)
fills <- lapply(imputed$imp[c("bmi", "rhythm")], function(copies) unname(lapply(copies, as.vector)))
for (formula in c("died ~ bmi + age + rhythm", "Surv(days, died) ~ bmi + age + rhythm")) {
  each <- function(text) as.mira(lapply(complete(imputed, "all"), function(copy) {
    if (startsWith(text, "Surv")) coxph(as.formula(text), copy, control = exact) else glm(as.formula(text), binomial, copy, control = tight)
  }))
  pooled <- pool(each(formula)); table <- summary(pooled, conf.int = TRUE)
  add("pool", "survey", formula, fills, list(
    estimate = table$estimate, std_error = table$std.error, conf_low = table$`2.5 %`, conf_high = table$`97.5 %`, p_value = table$p.value,
    df = table$df, fmi = pooled$pooled$fmi, rhythm = D1(each(formula), each(sub(" + rhythm", "", formula, fixed = TRUE)))$result[1, 4]
  ))
}
save_cases("special")
