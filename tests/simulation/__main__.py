import sys

# The command has a module of its own, which the processes that it starts can import.
from tests.simulation.command import main

sys.exit(main())
