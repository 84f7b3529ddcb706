# Defaults where a plausible number could be wrong. It reads the cohort that drawn.R simulates.
source("tests/reference/common.R")
suppressMessages({library(survey); library(survival); library(rms); library(mice); library(sandwich)})
d <- read.csv("tests/reference/simulated_drawn.csv", stringsAsFactors = TRUE)
found <- list()

# Rankings
ranks <- spearman2(cad ~ age + sex + cp + chol + thalach + oldpeak + thal, cohorts$cleveland, p = 2)
found$spearman2 <- list(variable = rownames(ranks), rho2 = ranks[, "rho2"], p = ranks[, "P"], adjusted = ranks[, "Adjusted rho2"])

# Knots, with heaps of tied values and with few rows
heaps <- list(zeros = pmax(d$x - 4, 0), both = pmin(pmax(d$x, 4), 7), few = head(d$x, 40), few_zeros = head(pmax(d$x - 4, 0), 90),
              counts = d$visits)
found$knots <- lapply(heaps, function(x) lapply(3:5, function(nk) rcspline.eval(x, nk = nk, knots.only = TRUE)))

# Repeated patients: a unit is a patient with five rows
patients <- svydesign(~unit, data = d)
t <- svyttest(level ~ b, patients)
found$clustered <- list(
  t_test = c(-t$estimate, -rev(t$conf.int), t$p.value), one_sample = svyttest(I(level - 20) ~ 0, patients)$p.value,
  wilcox_test = svyranktest(z ~ b, patients)$p.value, chisq_test = svychisq(~a + ill, patients)$p.value,
  oneway_test = regTermTest(svyglm(level ~ a, patients), ~a)$p,
  ranking = regTermTest(svyglm(ill ~ poly(rank(x), 2), patients), ~poly(rank(x), 2))$p,
  glm = sqrt(diag(vcovCL(glm(ill ~ x + a, binomial, d, control = tight), d$unit))),
  coxph = sqrt(diag(vcov(coxph(Surv(time, ill) ~ x + cluster(unit), d)))))

# What is learnt under a design
design <- svydesign(~unit, strata = ~stratum, weights = ~w, data = d)
at <- function(p) unname(coef(svyquantile(~x, design, p, ci = FALSE)))
knots <- at(c(1, 2) / 3)
found$weighted <- list(quartiles = at(1:3 / 4), mean = coef(svymean(~x, design)), sd = sqrt(coef(svyvar(~x, design))),
  ns = coef(svyglm(as.formula(bquote(ill ~ splines::ns(x, knots = .(knots)))), design, family = quasibinomial, control = tight)))

# Interaction in the models that subgroups shows
lr <- function(small, large) anova(small, large, test = "Chisq")[2, ]
within_sets <- function(f) clogit(f, d)
found$subgroups <- list(
  coxph = lr(coxph(Surv(time, ill) ~ flag + x * strata(b), d), coxph(Surv(time, ill) ~ (flag + x) * strata(b), d))[[4]],
  conditional = lr(within_sets(ill ~ flag + x + x:b + strata(stratum, b)), within_sets(ill ~ flag + x + x:b + flag:b + strata(stratum, b)))[[4]],
  design = regTermTest(svyglm(ill ~ (flag + x) * a, design, family = quasibinomial, control = tight), ~flag:a)$p)

# F tests among three models
linear <- lapply(c(level ~ x, level ~ x + b, level ~ x + b + a), lm, d)
found$nested_f <- do.call(anova, linear)[-1, "Pr(>F)"]

# D1 for one coefficient. Copy k fills the first 60 values of x with those of other rows.
found$d1 <- sapply(c(5, 6, 20), function(m) {
  copies <- lapply(1:m, function(k) within(d, x[1:60] <- x[60 + 10 * k + 1:60]))
  fits <- function(f) as.mira(lapply(copies, function(copy) glm(f, binomial, copy, control = tight)))
  D1(fits(ill ~ x + z), fits(ill ~ z))$result[1, 4]
})

# A model that misses a curve, and its corrected calibration
bent <- within(d, y <- as.numeric(abs(x - 5.7) + z / 2 > 3.2))
set.seed(1)
curve <- calibrate(lrm(y ~ x + z, bent, x = TRUE, y = TRUE), B = 2000)
found$calibration <- list(predicted = curve[, "predy"], apparent = curve[, "calibrated.orig"], estimate = curve[, "calibrated.corrected"])

writeLines(toJSON(found, digits = I(13), auto_unbox = TRUE), "tests/reference/defaults.json")
