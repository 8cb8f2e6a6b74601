"""Find out by measurement which releases of a package leak."""
