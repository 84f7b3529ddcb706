"""How a model is estimated, and what its effects are called."""

from dataclasses import dataclass, field, replace
from typing import Literal

from cardiostat.core.errors import OptionError, check_choice, check_fraction
from cardiostat.core.numbers import level_percent
from cardiostat.stats.families import Family

FamilyName = Literal["binomial", "quasibinomial", "poisson", "quasipoisson", "gaussian"]
Link = Literal["logit", "log", "identity", "probit", "cloglog"]
Robust = bool | Literal["HC0", "HC1", "HC2", "HC3"]
CI = Literal["wald", "profile"]
Estimator = Literal["ml", "firth"]


@dataclass(frozen=True)
class Measure:
    symbol: str
    name: str
    ratio: bool = True


OR, RR, HR = Measure("OR", "odds ratio"), Measure("RR", "risk ratio"), Measure("HR", "hazard ratio")
RD = Measure("RD", "risk difference", ratio=False)
_FOR_COUNTS = {"log": Measure("IRR", "rate ratio"), "identity": Measure("IRD", "rate difference", False)}
# Each family's links, its default first.
MEASURES = {
    "binomial": {
        "logit": OR,
        "log": RR,
        "identity": RD,
        "cloglog": HR,
        "probit": Measure("β", "probit coefficient", False),
    },
    "poisson": _FOR_COUNTS,
    "quasipoisson": _FOR_COUNTS,
    "gaussian": {"identity": Measure("MD", "mean difference", False), "log": Measure("RoM", "mean ratio")},
}


@dataclass(frozen=True)
class Method:
    """``robust`` is None until the outcome is known. ``binary`` is whether the outcome is an event."""

    family: Family = field(default_factory=Family)
    firth: bool = False
    profile: bool = False
    robust: str | None = ""
    cluster: str | None = None
    strata: str | None = None
    conf_level: float = 0.95
    binary: bool = True
    has_offset: bool = False
    ties: str = "efron"
    timed: bool = False  # Cox's model, whose strata are no matched sets
    design: str = ""
    imputations: int = 0
    quasibinomial: bool = False

    @property
    def is_logistic(self) -> bool:
        return self.family.link == "logit" and not self.timed

    @property
    def has_intercept(self) -> bool:
        return not (self.strata or self.timed)

    @property
    def estimates_dispersion(self) -> bool:
        return self.quasibinomial or self.family.name in ("gaussian", "quasipoisson")

    @property
    def _models_risk(self) -> bool:
        return self.binary and self.family.name != "binomial" and not self.has_offset

    @property
    def measure(self) -> Measure:
        if self.timed:
            return HR
        return MEASURES["binomial" if self._models_risk else self.family.name][self.family.link]

    def with_groups(self, cluster: str | None, strata: str | None) -> "Method":
        """With clusters for the errors, and with a Cox model's strata or else matched sets."""
        is_matched = bool(strata) and not self.timed
        if is_matched and (self.family != Family() or self.quasibinomial):
            raise OptionError("Strata belong to Cox models, and to logistic models of matched sets.")
        if (is_matched and (self.firth or self.robust or cluster)) or (cluster and self.firth):
            raise OptionError('Choose one of method="firth", strata=, and robust errors.')
        if cluster and self.robust not in (None, "HC0"):
            raise OptionError("cluster= gives its own robust errors. Leave out robust=.")
        return replace(self, cluster=cluster, strata=strata, robust="HC0" if cluster else self.robust)

    def for_outcome(self, binary: bool, has_offset: bool) -> "Method":
        """A risk is not Poisson or normal, so those families need robust errors for it."""
        method = replace(self, binary=binary, has_offset=has_offset)
        method = replace(method, robust="HC0" * method._models_risk) if self.robust is None else method
        if method.profile and method.robust:
            raise OptionError('Robust errors have no likelihood to profile. Leave out ci="profile".')
        return method

    def for_source(self, design: str, imputations: int) -> "Method":
        """Under a design, or over imputed copies."""
        if design and self.robust not in (None, "", "HC0"):
            raise OptionError(f'A design gives its own errors. Leave out robust="{self.robust}".')
        if design and (self.firth or self.profile or self.cluster or (self.strata and not self.timed)):
            raise OptionError('A design gives its own errors. Leave out method=, ci="profile", cluster= and strata=.')
        if imputations and self.profile:
            raise OptionError('Rubin\'s rules pool Wald errors, not profiles. Pass ci="wald".')
        return replace(self, design=design, imputations=imputations, robust="HC0" if design else self.robust)

    @property
    def topics(self) -> tuple[str, ...]:
        used = {"survival": self.timed, "weights": self.design, "imputation": self.imputations}
        return tuple(topic for topic, present in used.items() if present)

    def source(self) -> str:
        """A sentence to append about the weights or the imputations, if there are any."""
        if self.design:
            return f" Errors are design-based, for patients {self.design}."
        return f" Results are pooled over {self.imputations} imputations." * bool(self.imputations)

    def model_name(self) -> str:
        if self.timed:
            return f"Cox regression ({self.ties.capitalize()}'s method for ties)"
        if self.quasibinomial:
            return f"a quasibinomial model with the {self.family.link} link"
        if self.is_logistic:
            return (
                "Firth's penalised " if self.firth else "conditional " if self.strata else ""
            ) + "logistic regression"
        if self.family == Family("poisson", "log"):
            return "modified Poisson regression" if self._models_risk and self.robust else "Poisson regression"
        if self.family == Family("gaussian", "identity"):
            return "linear regression"
        return f"a {self.family.name} model with the {self.family.link} link"

    def inference(self) -> str:
        level, penalised = level_percent(self.conf_level), "penalised " * self.firth
        if self.design:
            return f"design-based {level} limits and p-values, for patients {self.design}"
        if self.profile:
            return f"{level} profile {penalised}likelihood limits and {penalised}likelihood-ratio p-values"
        errors = f" from errors robust to clustering by {self.cluster}" if self.cluster else ""
        errors = errors or f" from robust ({self.robust}) errors" * bool(self.robust)
        if self.imputations:
            pooled = (
                f"pooled over {self.imputations} imputations by Rubin's rules, with Barnard and Rubin's degrees of "
                "freedom"
            )
            return f"{level} limits and p-values{errors} {pooled}"
        kind = "t" if self.estimates_dispersion and not self.robust else "Wald"
        return f"{kind} {level} limits and p-values{errors}"

    def describe(self) -> str:
        within = f" {'stratified by' if self.timed else 'within sets of'} {self.strata}"
        return f"{self.model_name()}{within * bool(self.strata)}, with {self.inference()}"


def choose_method(
    family: str = "binomial",
    link: str | None = None,
    method: str = "ml",
    ci: str | None = None,
    robust: Robust | None = None,
    conf_level: float = 0.95,
) -> Method:
    quasibinomial = family == "quasibinomial"
    family = "binomial" if quasibinomial else family
    link = link or next(iter(MEASURES[family]))
    check_choice(f"For the {family} family, link", link, MEASURES[family])
    check_fraction("conf_level", conf_level)
    firth = method == "firth"
    if firth and (link != "logit" or quasibinomial):
        raise OptionError('method="firth" belongs to logistic models, which give odds ratios.')
    if firth and robust:
        raise OptionError('Choose one of method="firth", strata=, and robust errors.')
    kind = "HC0" if robust is True else None if robust is None else robust or ""
    profile = ci == "profile" or (firth and ci is None)
    chosen = Method(Family(family, link), firth, profile, kind, conf_level=conf_level, quasibinomial=quasibinomial)
    if chosen.profile and chosen.estimates_dispersion:
        raise OptionError('A family with an estimated dispersion has t limits. Leave out ci="profile".')
    return chosen
