"""A full submission: flow, Tables 1 and 2, a ranking, prediction models, and their methods."""

import cardiostat as cs

d = cs.datasets.cleveland().exclude("age < 35", reason="Under 35")
t1 = cs.table1("~ . | cad", d)
t2 = cs.table2("cad ~ age + sex + cp + thalach + exang + oldpeak", d, per={"age": 10, "thalach": 10})
ranks = cs.rank_features("cad ~ .", d)
models = cs.compare_models("cad ~ .", d, models=["logistic", "svm", "boosting"], resamples=cs.vfold(10))
figures = [t2.plot(), models.plot("calibration"), models.plot("decision")]
sentence = f"Men had higher adjusted odds of disease: {t2.inline('sex', style='jama')}."

results = [d.flow().plot(), t1, t2.table().bold_p(), sentence, ranks, models, models.differences(), *figures]
paper = cs.report(*results, title="Predictors of coronary artery disease", style="jama")
for suffix in ("docx", "html", "tex"):
    paper.save(f"submission.{suffix}")
