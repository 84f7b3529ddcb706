"""Table 2 and a subgroup forest plot: is exercise-induced angina associated with coronary disease?"""

import cardiostat as cs

d = cs.datasets.cleveland()
models = [["age", "sex"], ["trestbps", "chol", "fbs"]]
t2 = cs.table2("cad ~ exang", d, adjust=models, measure="RR")
groups = cs.subgroups("cad ~ exang + age + sex", d, by=["sex", "age >= 55", "fbs"], measure="RR")
cs.report(t2, cs.e_value(t2), groups.plot(), title="Angina on exercise and coronary disease").save("effects.docx")
