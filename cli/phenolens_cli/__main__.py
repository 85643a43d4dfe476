"""`python -m phenolens_cli`."""

from phenolens_cli.main import main

main()
