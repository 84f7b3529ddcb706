# Models drawn at random from a seed: interactions, nesting, no intercept, every family, anova and weights.
source("tests/reference/common.R")
suppressMessages({library(survey); library(survival); library(splines); library(car)})

set.seed(14)
n <- 400
d <- data.frame(
  a = sample(c("low", "mid", "top"), n, TRUE), b = sample(c("f", "m"), n, TRUE), flag = rbinom(n, 1, .45),
  coded = rbinom(n, 1, .5), x = round(rnorm(n, 5, 2), 3), z = round(rlnorm(n, 1, .5), 3), years = round(runif(n, .5, 4), 2),
  w = round(runif(n, .3, 4), 2), stratum = rep(1:8, each = 50), unit = rep(1:80, each = 5)
)
eta <- with(d, .15 * (x - 5) + .3 * flag - .3 * (a == "top") + .3 * coded * (b == "m"))
d$ill <- rbinom(n, 1, plogis(eta - .6))
d$visits <- rpois(n, d$years * exp(1 + eta / 2 + rnorm(n, 0, .3)))
d$level <- round(20 + 3 * eta + rnorm(n, 0, 2), 3)
d$time <- ceiling(rexp(n, exp(eta) / 40))
write.csv(d, "tests/reference/simulated_drawn.csv", row.names = FALSE, quote = FALSE)
d <- read.csv("tests/reference/simulated_drawn.csv", stringsAsFactors = TRUE)
d$coded <- factor(d$coded)  # a category, where flag is a number
design <- svydesign(~unit, strata = ~stratum, weights = ~w, data = d)

shapes <- c("%s + %s + %s", "%s * %s + %s", "%s / %s + %s", "%s + %s:%s", "%s:%s + %s", "(%s + %s + %s)^2", "%s * %s * %s",
            "%s / (%s + %s)", "%s + %s %%in%% %s", "(%s + %s) / %s")
draw_terms <- function(weighted) {
  # Under a design our knots and centres are weighted, and R's are not.
  x <- sample(c("x", "x", "I(x^2)", "poly(x, 2)", if (!weighted) c("ns(x, 2)", "scale(x)")), 1)
  pool <- c(sample(c("a", "a", 'relevel(a, ref = "mid")'), 1), "b", "flag", "coded", x, sample(c("z", "log(z)"), 1))
  do.call(sprintf, as.list(c(sample(shapes, 1), sample(pool, 3))))
}
families <- list(
  list("ill", "binomial", "logit"), list("ill", "binomial", "probit"), list("ill", "binomial", "cloglog"),
  list("ill", "binomial", "log"), list("ill", "binomial", "identity"), list("ill", "quasibinomial", "logit"),
  list("visits", "poisson", "log"), list("visits", "poisson", "identity"), list("visits", "quasipoisson", "log"),
  list("level", "gaussian", "identity"), list("level", "gaussian", "log"), list("Surv(time, ill)", "cox", "")
)
tests <- function(table, statistic, p) {
  kept <- !rownames(table) %in% c("NULL", "Residuals") & table[["Df"]] > 0
  list(statistic = I(table[[statistic]][kept]), df = I(table[["Df"]][kept]), p_value = I(table[[p]][kept]))
}

one_case <- function(kind, weighted) {
  is_cox <- kind[[2]] == "cox"
  intercept <- is_cox || runif(1) < .7
  offset <- if (kind[[1]] == "visits" && kind[[3]] == "log") " + offset(log(years))" else ""
  text <- paste0(kind[[1]], " ~ ", if (!intercept) "0 + ", draw_terms(weighted), offset)
  f <- as.formula(text)
  if (is_cox) {
    control <- coxph.control(eps = 1e-12, toler.chol = 1e-13, iter.max = 100)
    fit <- if (weighted) svycoxph(f, design, control = control) else coxph(f, d, control = control)
  } else {
    family <- do.call(kind[[2]], list(link = kind[[3]]))
    # glm's tolerance for aliasing follows its epsilon, and would miss an aliased column under the tight one.
    is_aliased <- qr(model.matrix(f, d))$rank < ncol(model.matrix(f, d))
    control <- if (is_aliased) glm.control(epsilon = 1e-11, maxit = 200) else tight
    fit <- if (weighted) do.call(svyglm, list(f, design, family = family, control = control)) else glm(f, family, d, control = control)
    # A fit on the edge of its link's range has no proper errors.
    stopifnot(fit$converged, !fit$boundary, kind[[1]] != "ill" || all(fitted(fit) > 1e-3 & fitted(fit) < 1 - 1e-3))
  }
  terms <- colnames(model.matrix(f, d))
  if (is_cox) terms <- terms[-1]
  errors <- sqrt(diag(vcov(fit)))[terms]
  errors[is.na(coef(fit)[terms])] <- NA
  expected <- list(term = I(terms), estimate = I(unname(coef(fit)[terms])), std_error = I(unname(errors)))
  if (!weighted && !is_cox) {
    by_f <- !kind[[2]] %in% c("binomial", "poisson")
    sequential <- anova(fit, test = if (by_f) "F" else "LRT")
    expected$sequential <- if (by_f) tests(sequential, "F", "Pr(>F)") else tests(sequential, "Deviance", "Pr(>Chi)")
    # car drops a term's columns, which tests the term only if the model holds all its margins.
    margins <- labels(terms(as.formula(paste("~", gsub(":", "*", paste(labels(terms(f)), collapse = "+"))))))
    if (intercept && length(margins) == length(labels(terms(f)))) {
      type_2 <- Anova(fit, test.statistic = if (by_f) "F" else "LR")
      expected$II <- if (by_f) tests(type_2, 3, "Pr(>F)") else tests(type_2, "LR Chisq", "Pr(>Chisq)")
    }
  }
  options <- if (is_cox) list() else list(family = kind[[2]], link = kind[[3]])
  add(if (is_cox) "coxph" else "glm", if (weighted) "design" else "drawn", text, options, expected)
}
# Where R finds no valid fit, as it often does not for a log-binomial model, another is drawn.
for (kind in families) for (weighted in rep(c(FALSE, FALSE, TRUE), 7)) {
  for (attempt in 1:200) if (!inherits(try(one_case(kind, weighted), silent = TRUE), "try-error")) break
}
save_cases("drawn")
