"""For each package named, prints a target: the catalogue's newest release, and all that have come out since."""

import sys

from leakmatrix.catalogue.frameworks import catalogue_packages

for name in sys.argv[1:]:
    # A range that matches nothing is an error, so it starts at a release that is known to exist.
    print(f"{name}>={catalogue_packages()[name].entries[-1].version}")
