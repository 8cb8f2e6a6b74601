"""What the packages in an environment say of themselves."""

from contextlib import suppress
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.interfaces import Progress
from leakmatrix.environment.solving.prefix import built_prefix
from leakmatrix.environment.solving.pypi import installed_distributions
from leakmatrix.environment.solving.solver import contents_of


class Installed(NamedTuple):
    version: str
    requires: tuple[Requirement, ...] = ()
    is_compiled: bool = False


def installed_from_pypi(recipe: Recipe, progress: Progress) -> dict[str, Installed]:
    """Read from the installed files, since not every index serves metadata. Nothing is imported."""
    contents, found = contents_of(recipe, progress), {}
    with built_prefix(contents, progress) as prefix:
        distributions = installed_distributions(prefix)
        for name, _, version in (pin.partition("==") for pin in contents.lock.pypi):
            requires, distribution = [], distributions.get(name)
            for text in (distribution.requires if distribution else None) or ():
                with suppress(InvalidRequirement):  # old releases have some, which installers repair or ignore
                    requires.append(Requirement(text))
            is_compiled = bool(distribution and "Root-Is-Purelib: false" in (distribution.read_text("WHEEL") or ""))
            found[name] = Installed(version, tuple(requires), is_compiled)
    return found
