# Shared by the scripts that write R's values. Run each from the repository's root, with R 4.5:
#   Rscript tests/reference/tests.R
suppressMessages(library(jsonlite))
options(warn = -1)

simulate <- function(n, seed) {
  set.seed(seed)
  pick <- function(levels, p = NULL) sample(levels, n, TRUE, p)
  d <- data.frame(
    arm = pick(c("control", "treated")), site = pick(c("east", "north", "west"), c(.5, .3, .2)),
    smoker = rbinom(n, 1, .4), rare = rbinom(n, 1, .12), age = round(rnorm(n, 60, 10), 4),
    crp = round(rlnorm(n, 1, 1.1), 5), stay = rpois(n, 8), bmi = round(rnorm(n, 27, 4), 1)
  )
  d$sbp <- round(100 + d$age / 2 + rnorm(n, 0, ifelse(d$arm == "treated", 20, 8)), 4)
  d$sbp_later <- round(d$sbp - rnorm(n, 3, 7), 4)
  d$stay_later <- d$stay + pick(-3:4)
  d$smoker_later <- ifelse(runif(n) < .35, rbinom(n, 1, .2), d$smoker)
  d$site_later <- ifelse(runif(n) < .8, pick(c("east", "north", "west")), d$site)
  d$rhythm <- pick(c("af", "flutter", "paced", "sinus"), c(.2, .08, .07, .65))
  d$years <- round(runif(n, .5, 5), 2)
  d$ward <- sprintf("w%02d", pick(1:12))
  d$died <- rbinom(n, 1, plogis(-.8 + (d$age - 60) / 15 + .7 * d$smoker + .5 * (d$site == "west")))
  d$bmi[sample(n, n %/% 10)] <- NA
  d
}

cohorts <- list(cleveland = within(read.csv("cardiostat/data/cleveland.csv"), {
  sex <- factor(sex, 0:1, c("female", "male"))
  cp <- factor(cp, 1:4, c("typical angina", "atypical angina", "non-anginal pain", "asymptomatic"))
  restecg <- factor(restecg, 0:2, c("normal", "ST-T abnormality", "LV hypertrophy"))
  thal <- factor(thal, c(3, 6, 7), c("normal", "fixed defect", "reversible defect"))
  slope <- factor(slope, 1:3, c("upsloping", "flat", "downsloping"))
  exang <- factor(exang, 0:1, c("no", "yes"))
  fbs <- factor(fbs, 0:1, c("no", "yes"))
  ca <- factor(ca)
}))
for (size in list(list("small", 30, 1), list("medium", 240, 2))) {
  file <- sprintf("tests/reference/simulated_%s.csv", size[[1]])
  write.csv(simulate(size[[2]], size[[3]]), file, row.names = FALSE, quote = FALSE)
  cohorts[[size[[1]]]] <- read.csv(file, stringsAsFactors = TRUE)
}

cases <- list()
# One case: what to call in cardiostat, and what R gives for it.
add <- function(call, data, formula, options, expected) {
  cases[[length(cases) + 1]] <<- list(call = call, data = data, formula = formula, options = options, expected = expected)
}
save_cases <- function(name) {
  lines <- vapply(cases, function(case) toJSON(case, auto_unbox = TRUE, digits = I(13), na = "string", null = "null"), "")
  writeLines(c("[", paste(lines, collapse = ",\n"), "]"), sprintf("tests/reference/%s.json", name))
}
# R's default tolerance leaves errors of 1e-5 in standard errors.
tight <- glm.control(epsilon = 1e-14, maxit = 200)
