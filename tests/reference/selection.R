# praznik 11 needs R 4.4.
source("tests/reference/common.R")
library(praznik)

tenths <- function(x) if (length(unique(x)) > 6 && is.numeric(x)) pmin(floor((x - min(x)) / diff(range(x)) * 10 + 1e-9), 9) else x
for (case in list(
  list("cleveland", "cad", c("age", "sex", "cp", "trestbps", "chol", "fbs", "restecg", "thalach", "exang", "oldpeak", "slope")),
  list("medium", "died", c("arm", "site", "smoker", "rare", "age", "crp", "stay", "sbp", "rhythm", "years", "ward"))
)) {
  d <- cohorts[[case[[1]]]]
  found <- JMIM(as.data.frame(lapply(d[case[[3]]], function(x) factor(tenths(x)))), factor(d[[case[[2]]]]), 9)
  add("select_features", case[[1]], paste(case[[2]], "~", paste(case[[3]], collapse = " + ")), list(method = "jmim", k = 9),
      list(selected = names(found$selection), score = unname(found$score)))
}
save_cases("selection")
