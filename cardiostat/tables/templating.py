"""The Jinja templates behind HTML and Word. Every value is escaped."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined


@cache
def _environment(package: str) -> Environment:
    return Environment(
        loader=PackageLoader(package), autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined
    )


def fill(template: str, package: str = "cardiostat.tables", **values: object) -> str:
    return _environment(package).get_template(template).render(values)
