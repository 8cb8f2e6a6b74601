from leakmatrix.cli import main

main()
